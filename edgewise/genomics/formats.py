"""Read genotypes from PLINK bed, VCF and plain tables."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from edgewise.errors import InputError
from edgewise.genomics.genotypes import MARKER_COLUMNS, MISSING_CALL, PER_ALLELE, Genotypes, as_ids, blocks, check_names
from edgewise.genomics.phenotypes import as_labels, id_position
from edgewise.tables import key, listing, read_table, reading

type GenotypeSource = Genotypes | pd.DataFrame | str | PathLike[str]

_PLINK = (".bed", ".bim", ".fam")
_VCF = (".vcf", ".vcf.gz", ".vcf.bgz", ".bcf")
_PLINK_COLUMNS = ["fid", "iid", "pat", "mat", "sex", "phenotype"]
_MARKER_NAMES = ("marker", "markerid", "snp", "snpid", "rsid", "variant")
_CODES = np.array([0, PER_ALLELE, 2 * PER_ALLELE, MISSING_CALL], np.uint8)  # by copies of the allele; 3 is no call


def is_genotype_file(path: str | PathLike[str]) -> bool:
    """Whether the name is that of a PLINK or VCF file. A plain table may hold genotypes too."""
    return Path(path).name.lower().endswith(_PLINK + _VCF)


def read_genotypes(source: GenotypeSource, *, marker_map: str | PathLike[str] | None = None) -> Genotypes:
    """Read genotypes, by the file's ending.

    Parameters
    ----------
    source
        A PLINK `.bed` beside its `.bim` and `.fam`, which counts the first allele (A1); a VCF or BCF, which counts
        ALT; or a table or data frame of dosages, as in `Genotypes.from_frame`. A table whose first column is called
        `marker` or `snp` has a row for each marker instead.
    marker_map
        A table with the columns `marker`, `chromosome` and `position`, to place the markers of a table.
    """
    if isinstance(source, Genotypes):
        genotypes = source
    elif isinstance(source, pd.DataFrame):
        named = [column for column in source.columns[:1] if key(column) == "id"]
        genotypes = Genotypes.from_frame(source.set_index(named[0]) if named else source)
    else:
        path = Path(source)
        reader = _read_plink if path.suffix.lower() in _PLINK else _read_vcf if is_genotype_file(path) else _read_table
        genotypes = replace(reader(path), files=_plink_files(path) if reader is _read_plink else (path,))
    return genotypes if marker_map is None else _place(genotypes, marker_map)


def _plink_files(path: Path) -> tuple[Path, ...]:
    return tuple(path.with_suffix(suffix.upper() if path.suffix.isupper() else suffix) for suffix in _PLINK)


def _read_plink(path: Path) -> Genotypes:
    from bed_reader import open_bed

    bed, bim, fam = _plink_files(path)
    for part in (bed, bim, fam):
        if not part.is_file():
            raise InputError(f"{part} does not exist. PLINK genotypes need the .bed, .bim and .fam files together.")
    try:
        with open_bed(bed.absolute(), fam_location=fam.absolute(), bim_location=bim.absolute(), num_threads=1) as file:
            columns = [file.sid, file.chromosome, file.bp_position, file.allele_1, file.allele_2]
            ids, codes = as_ids(file.iid), np.empty(file.shape[::-1], np.uint8)
            for rows in blocks(*codes.shape):
                copies = file.read(np.s_[:, rows], dtype="int8").T.view(np.uint8)  # no call is -127, or 129
                codes[rows] = np.where(copies > 2, MISSING_CALL, copies * np.uint8(PER_ALLELE))
    except (ValueError, IndexError, OSError) as error:
        raise InputError(f"{bed} is damaged, or does not belong with its .bim and .fam files ({error}).") from error
    return Genotypes(ids, _describe(dict(zip(["marker", *MARKER_COLUMNS], columns, strict=True))), codes, str(bed))


def _read_vcf(path: Path) -> Genotypes:
    from cyvcf2 import VCF
    from cyvcf2.cyvcf2 import set_htslib_log_level

    with reading(path):
        path.open("rb").close()
    set_htslib_log_level(0)
    records: list[tuple[Any, ...]] = []
    codes, multiallelic, file = bytearray(), 0, None
    try:
        # An absolute path is never taken for a URL. With strict_gt, half a call is no call.
        file = VCF(str(path.absolute()), gts012=True, strict_gt=True)
        ids = as_ids(file.samples)
        for record in file if len(ids) else ():
            if len(record.ALT) > 1:
                multiallelic += 1
                continue
            if "GT" not in record.FORMAT or record.ploidy > 2:
                raise InputError(f"{path}: {record.CHROM}:{record.POS} has no haploid or diploid calls (GT).")
            codes += _CODES[record.gt_types].data
            records.append((record.ID or ".", record.CHROM, record.POS, "".join(record.ALT), record.REF))
    except InputError:
        raise
    except Exception as error:  # cyvcf2 raises plain Exception
        place = "its header, or a repeated sample name" if file is None else f"record {len(records) + multiallelic + 1}"
        raise InputError(f"{path} is not a whole, valid VCF file: the fault is in {place}.") from error
    finally:
        if file is not None:
            file.close()
    markers = _describe(pd.DataFrame(records, columns=["marker", *MARKER_COLUMNS]))
    matrix = np.frombuffer(codes, np.uint8).reshape(len(markers), len(ids))
    return Genotypes(ids, markers, matrix, str(path), multiallelic=multiallelic)


def _describe(columns: Any) -> pd.DataFrame:
    """The table of markers. One with no name is called by its place, and those that share one, by their alleles too."""
    markers = pd.DataFrame(columns).astype(str)
    for allele in ("counted_allele", "other_allele"):
        markers[allele] = markers[allele].str.upper().replace(["0", "."], "")
    names = markers.pop("marker")
    names = names.mask(names == ".", markers["chromosome"] + ":" + markers["position"])
    alleles = np.sort(markers[["counted_allele", "other_allele"]].to_numpy(dtype=object), axis=1)
    names = names.mask(names.duplicated(keep=False), names.astype(object) + ":" + alleles[:, 0] + ":" + alleles[:, 1])
    return markers.astype({"position": float}).set_axis(pd.Index(names, name="marker"))


def _read_table(path: Path) -> Genotypes:
    table = read_table(path)
    keys = [key(column) for column in table.columns]
    by_marker = keys[0] in _MARKER_NAMES
    labels = 0 if by_marker else id_position(table.columns)
    start = len(_PLINK_COLUMNS) if keys[:6] == _PLINK_COLUMNS else 2 if keys[:2] == _PLINK_COLUMNS[:2] else 0
    positions = [position for position in range(start, len(keys)) if position != labels]
    frame = pd.DataFrame(
        table.numbers(positions), table.text(labels), [table.columns[at] for at in positions], copy=False
    )
    return Genotypes.from_frame(frame.T if by_marker else frame, table.name)


def _place(genotypes: Genotypes, path: str | PathLike[str]) -> Genotypes:
    table = read_table(path)
    names = pd.Index(table.text(table.require(*_MARKER_NAMES, "id", "name")))
    check_names(names, "marker", table.name)
    chromosome = as_labels(table.text(table.require("chromosome", "chr", "chrom"))).fillna("").to_numpy()
    position = table.numbers(table.require("position", "pos", "bp", "mbp", "mb", "cm"))
    rows = names.get_indexer(genotypes.markers.index)
    if (rows < 0).all():
        raise InputError(f"{table.name} has none of the markers, such as {listing(genotypes.markers.index[:3])}.")
    markers = genotypes.markers.assign(
        chromosome=np.where(rows < 0, genotypes.markers["chromosome"], chromosome[rows]),
        position=np.where(rows < 0, genotypes.markers["position"], position[rows]),
    )
    return replace(genotypes, markers=markers)
