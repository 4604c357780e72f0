"""Keep, of the models that real Paddle exported, enough to use each of their operators.

python tests/exports/check.py PADDLE_PYTHON --read --keep FOLDER operators decoders by_name
python tests/exports/record.py FOLDER ...
"""

import io
import pickle
import sys
import tarfile
from pathlib import Path

import numpy as np

from paddleshim._formats import messages, model_files

ARCHIVE = Path(__file__).parent / "paddles_own.tar.xz"


def without_call_stacks(data):
    program = messages.parse("Program", data)
    for operator in (operator for block in program.blocks for operator in block.operators):
        for attribute in operator.attributes:
            if attribute.name == "op_callstack":
                del attribute.strs[:]
    return program.SerializeToString()


def contents(folder):
    feed, expected = pickle.loads((folder / "arrays").read_bytes())
    np.savez(arrays := io.BytesIO(), *expected, **feed)
    files = {
        path.name: path.read_bytes() for path in folder.glob("model.*") if path.suffix != ".info"
    }
    if "model.pdmodel" in files:
        files["model.pdmodel"] = without_call_stacks(files["model.pdmodel"])
    return {**files, "arrays.npz": arrays.getvalue()}


def main():
    covered = set()
    with tarfile.open(ARCHIVE, "w:xz") as archive:
        for verdict in (
            path for root in sys.argv[1:] for path in sorted(Path(root).glob("*/run.txt"))
        ):
            if verdict.read_text():
                continue
            found = model_files.survey(model_files.identify(str(verdict.parent / "model"))[0])
            new = {f"{found.format}-{operator}" for operator in found.operators} - covered
            covered |= new
            for name, data in contents(verdict.parent).items() if new else ():
                member = tarfile.TarInfo(f"{min(new)}/{name}")
                member.size = len(data)
                archive.addfile(member, io.BytesIO(data))
    print(f"{len(covered)} operators")


if __name__ == "__main__":
    main()
