"""XML as a stream of elements, without ever fetching or expanding an entity."""

from collections.abc import Iterator, Sequence
from typing import IO, Any

from lxml import etree

from edgewise.errors import InputError

MAX_ELEMENT_BYTES = 2**29
"""The most XML that is held at once: one interaction, or a whole GraphML file."""


def elements(stream: IO[bytes], name: str, tags: Sequence[str]) -> Iterator[Any]:
    """Each element with one of these tags, in any namespace, once it is complete. The caller frees it.

    libxml2 itself refuses nesting beyond 256 levels and any text beyond 10 MB.
    """
    parser = etree.XMLPullParser(
        tag=[f"{{*}}{tag}" for tag in tags],
        resolve_entities=False,
        no_network=True,
        load_dtd=False,
        remove_blank_text=True,
        remove_comments=True,
        remove_pis=True,
        collect_ids=False,
    )
    held, checked = 0, False
    try:
        while block := stream.read(2**16):
            parser.feed(block)
            held += len(block)
            for fault in parser.feed_error_log.filter_from_fatals():  # lxml does not raise for an unknown entity
                raise InputError(f"{name}, line {fault.line}: malformed XML: {fault.message}.")
            for _, element in parser.read_events():
                if not checked:
                    _refuse_entities(element, name)
                held, checked = 0, True
                yield element
            if held > MAX_ELEMENT_BYTES:
                raise InputError(f"{name} has an XML element larger than the limit of 512 MB.")
        _refuse_entities(parser.close(), name)
        yield from (element for _, element in parser.read_events())
    except etree.XMLSyntaxError as error:
        raise InputError(f"{name}, line {error.lineno}: malformed XML: {error.msg}.") from error


def _refuse_entities(element: Any, name: str) -> None:
    declared = element.getroottree().docinfo
    if declared.system_url or (declared.internalDTD is not None and declared.internalDTD.entities()):
        raise InputError(f"{name} declares XML entities or an external DTD, which are never read. Remove its DOCTYPE.")
