"""Files that a simulator was given. They stay on disk, so a big one costs no memory."""

import os
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from python_multipart import create_form_parser

_CHUNK_BYTES = 2**20


@dataclass(frozen=True)
class Upload:
    name: str | None
    path: Path = field(repr=False)

    @classmethod
    def of(cls, data, folder):
        handle, path = tempfile.mkstemp(dir=folder)
        with os.fdopen(handle, "wb") as file:
            file.write(data)
        return cls(None, Path(path))

    @property
    def size(self):
        return self.path.stat().st_size

    @property
    def data(self):
        return self.path.read_bytes()


def read_form(request, folder):
    """The fields of a form body: text as str, and each file as an `Upload` in the folder."""
    kind = request.headers.get("Content-Type", "")
    if "multipart" not in kind:
        return request.form
    fields, files = {}, []

    def on_field(part):
        fields[part.field_name.decode()] = (part.value or b"").decode()

    config = {"UPLOAD_DIR": str(folder), "UPLOAD_DELETE_TMP": False}
    parser = create_form_parser({"Content-Type": kind.encode()}, on_field, files.append, config)
    for start in range(0, len(request.body), _CHUNK_BYTES):
        parser.write(request.body[start : start + _CHUNK_BYTES])
    parser.finalize()
    for part in files:
        if part.in_memory:
            part.flush_to_disk()
        part.close()
        path = Path(folder, os.fsdecode(part.actual_file_name))
        fields[part.field_name.decode()] = Upload(part.file_name.decode(), path)
    return fields
