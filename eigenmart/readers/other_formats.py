"""Recognises formats that hold no plain table, so that a refusal can say what the file is and what to export."""

import re

from eigenmart.errors import UserError
from eigenmart.readers.archives import File

_BYTES_EXAMINED = 8192
_EXPORT = "Export the table as CSV, xlsx or Parquet instead."
_OR_FETCH = "If the file is the error message of a failed download, fetch it again."
_OPEN_AND_SAVE = "Open it in a spreadsheet program and save it as xlsx or CSV."
# How a file starts, what it is, and the cure. The first match counts, so the kinds of XML come before XML itself.
_FORMATS = (
    (rb"%PDF-", "a PDF document", _EXPORT),
    (
        rb"OFXHEADER\s*:|(<\?.*)?<(\?OFX|OFX>)",
        "an OFX or QFX statement (the download for Quicken or Money)",
        "Export the positions from your broker as CSV or xlsx instead.",
    ),
    (rb"<\?xml.*<(\w+:)?Workbook\b", "a workbook in Excel's XML format of 2003", _OPEN_AND_SAVE),
    (
        rb"(<[?!].*)?<(!doctype html|(html|head|meta|style|table)[\s>].*<)",
        "an HTML page",
        f"{_OPEN_AND_SAVE} {_OR_FETCH}",
    ),
    # MetaTrader's header starts with <DATE>, so a first tag is not enough.
    (rb"<\?xml|<[a-z!].*(</|/>)", "an XML document", _EXPORT),
    (rb'\{\s*"[^"]*"\s*:|\[\s*[{\[]', "JSON", f"{_EXPORT} {_OR_FETCH}"),
)


def other_format(file: File) -> UserError | None:
    """Returns the refusal for a file in one of these formats, whatever its extension says."""
    with file.open() as stream:
        start = stream.read(_BYTES_EXAMINED)
    # Every signature is ASCII, so dropping zero bytes and byte order marks finds it in UTF-16 too.
    start = start.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
    for signature, name, cure in _FORMATS:
        if re.match(signature, start, re.IGNORECASE | re.DOTALL):
            return UserError(f"{file.path} is {name}, which Eigenmart does not read. {cure}")
    return None
