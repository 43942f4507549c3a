"""The largest inputs that are accepted. Each is far above what real corpora hold."""

MAX_CHARACTERS = 1_000_000  # one text
MAX_ROW_CHARACTERS = 64_000_000  # one line or cell; past this, the file is no table of texts
MAX_DOCUMENT_BYTES = 256 * 2**20  # anything that must be parsed whole: a .json file, or a document, unpacked
MAX_PART_BYTES = 32 * 2**20  # a web page, or the XML of a Word or OpenDocument text
MAX_WORKBOOK_BYTES = 2 * 2**30  # an unpacked workbook, or a zip of texts
MAX_UNPACKED_BYTES = 200 * 2**30  # an unpacked corpus archive
MAX_PACKING_RATIO = 1000  # unpacked to packed size, once past MAX_DOCUMENT_BYTES; text gives 3 to 10
MAX_NESTING = 32  # levels of JSON, or of folders
# For one workbook or document. Each megabyte of the file adds 100 MB and 5 seconds.
MAX_PARSING_BYTES = 2**30
MAX_PARSING_SECONDS = 10
MAX_UPLOAD_BYTES = 200 * 2**20  # one file, on the page of `serve`
MAX_REQUEST_BYTES, MAX_REQUEST_TEXTS = 4 * 2**20, 1000  # one request to the JSON service
