"""Small files in the formats of the published data sets, under their names."""

import gzip
import io
import pickle
import struct
import tarfile
import wave
import zipfile
import zlib

import numpy as np
import scipy.io
from PIL import Image


def tar(files):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def pixels(*shape, start=0):
    return ((start + 7 * np.arange(np.prod(shape))) % 256).astype("uint8").reshape(shape)


def png(*shape, start=0):
    Image.fromarray(pixels(*shape, start=start)).save(buffer := io.BytesIO(), "PNG")
    return buffer.getvalue()


def wav(start):
    with wave.open(buffer := io.BytesIO(), "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes(pixels(128, start=start).tobytes())
    return buffer.getvalue()


def mat(**rows):
    scipy.io.savemat(buffer := io.BytesIO(), {key: np.uint16([row]) for key, row in rows.items()})
    return buffer.getvalue()


def idx(array):
    header = struct.pack(f">{array.ndim + 1}I", 0x800 + array.ndim, *array.shape)
    return gzip.compress(header + array.tobytes())


def cifar(key, *labels):
    return pickle.dumps({b"data": pixels(len(labels), 3072, start=labels[0]), key: list(labels)}, 2)


PROPS = b"""\
-     (A0*  *
-     *)    (A0*)
see   (V*)  *
-     *     *
run   (A1*) (V*)

go    (V*)

"""
PAIRS = b"a dog runs\tein hund rennt\nno tab here\na cat\teine katze\na dog\tein hund\n"
VOC = "VOCdevkit/VOC2012"

FILES = {
    "train-images-idx3-ubyte.gz": idx(pixels(100, 28, 28)),
    "train-labels-idx1-ubyte.gz": idx(pixels(100) % 10),
    "t10k-images-idx3-ubyte.gz": idx(pixels(100, 28, 28, start=3)),
    "t10k-labels-idx1-ubyte.gz": idx(pixels(100, start=3) % 10),
    "cifar-10-python.tar.gz": tar(
        {
            "cifar/data_batch_2": cifar(b"labels", 3),
            "cifar/test_batch": cifar(b"labels", 9),
            "cifar/data_batch_1": cifar(b"labels", 1, 2),
        }
    ),
    "cifar-100-python.tar.gz": tar(
        {"cifar/train": cifar(b"fine_labels", 40, 99), "cifar/test": cifar(b"fine_labels", 7)}
    ),
    "102flowers.tgz": tar({f"jpg/image_0000{n}.jpg": png(6, 8, 3, start=n) for n in (1, 2, 3, 4)}),
    "imagelabels.mat": mat(labels=[5, 102, 1, 7]),
    "setid.mat": mat(tstid=[3, 2], trnid=[1], valid=[4]),
    "VOCtrainval_11-May-2012.tar": tar(
        {
            f"{VOC}/ImageSets/Segmentation/trainval.txt": b"a\nb\n",
            f"{VOC}/ImageSets/Segmentation/val.txt": b"b\n",
            **{f"{VOC}/JPEGImages/{n}.jpg": png(2, 3, 3, start=ord(n)) for n in "ab"},
            **{f"{VOC}/SegmentationClass/{n}.png": png(2, 3, start=ord(n)) for n in "ab"},
        }
    ),
    "housing.data": " ".join(map(str, pixels(70) / 4)).encode(),
    "aclImdb_v1.tar.gz": tar(
        {
            "aclImdb/train/neg/0.txt": b"A bad, BAD film.<br />\n",
            "aclImdb/train/pos/0.txt": b"A good film! It's good",
            "aclImdb/train/unsup/0.txt": b"odd odd odd",
            "aclImdb/test/pos/0.txt": b"good " * 150,
        }
    ),
    "simple-examples.tgz": tar(
        {
            "./simple-examples/data/ptb.train.txt": b" a b <unk> a a \n b a c a \n",
            "./simple-examples/data/ptb.valid.txt": b" a <unk> \n",
            "./simple-examples/data/ptb.test.txt": b" b d \n",
        }
    ),
    "ml-1m.zip": zipped(
        {
            "ml-1m/movies.dat": b"1::Big Caf\xe9 (1995)::Drama|Comedy\n7::Big (1988)::Comedy\n",
            "ml-1m/users.dat": b"1::F::25::10::48067\n4::M::56::16::70072\n",
            "ml-1m/ratings.dat": b"1::1::5::0\n4::7::1::0\n4::1::3::0\n1::7::4::0\n4::7::2::0\n",
        }
    ),
    "conll05st-tests.tar.gz": tar(
        {
            "conll05st-release/test.wsj/words/test.wsj.words.gz": gzip.compress(
                b"the\ncats\nsee\nit\nrun\n\ngo\n\n"
            ),
            "conll05st-release/test.wsj/props/test.wsj.props.gz": gzip.compress(PROPS),
        }
    ),
    "wordDict.txt": b"<unk>\nbos\neos\nthe\nsee\nrun\ngo\n",
    "verbDict.txt": b"go\nrun\nsee\n",
    "targetDict.txt": b"B-V\nB-A0\nI-A0\nB-A1\nO\n",
    "emb": b"",
    "wmt14.tgz": tar(
        {
            "wmt14/src.dict": b"<s>\n<e>\n<unk>\ndog\na\ncat\n",
            "wmt14/trg.dict": b"<s>\n<e>\n<unk>\nein\nhund\nkatze\n",
            "wmt14/train/train": PAIRS + b"a " * 79 + b"\tein\n",
            "wmt14/test/test": b"a\thund\n",
            "wmt14/gen/gen": b"dog\tein\n",
        }
    ),
    "wmt16.tar.gz": tar({"wmt16/train": PAIRS, "wmt16/test": b"a\thund", "wmt16/val": b"cat\tein"}),
    "ESC-50-master.zip": zipped(
        {
            "ESC-50-master/meta/esc50.csv": "filename,fold,target,category,esc10,src_file,take\n"
            + "".join(f"{n}.wav,{n},{10 * n},kind,True,0,A\n" for n in (1, 2, 3)),
            **{f"ESC-50-master/audio/{n}.wav": wav(n) for n in (1, 2, 3)},
        }
    ),
    "TESS_Toronto_emotional_speech_set.zip": zipped(
        {
            f"TESS_Toronto_emotional_speech_set/OAF_word_{emotion}.wav": wav(len(emotion))
            for emotion in ("sad", "angry", "ps")
        }
    ),
}


def summary(samples):
    """For each field of each sample: its type, dtype, shape, and a weighted sum of its values."""
    rows = []
    for sample in samples:
        for field in sample:
            array = np.asarray(field)
            total = array.ravel().astype("float64") @ np.cos(np.arange(array.size))
            rows.append((f"{type(field).__name__} {array.dtype}{list(array.shape)}", total))
    kinds, totals = zip(*rows, strict=True)
    return zlib.crc32(repr(kinds).encode()), float(np.cos(np.arange(len(totals))) @ totals)
