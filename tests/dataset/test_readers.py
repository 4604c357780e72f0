"""The data sets and readers, on miniatures of their files."""

import itertools
import pickle
import zlib
from pathlib import Path

import numpy as np
import pytest
from dataset import miniatures

import paddleshim as paddle
from paddleshim import audio, dataset, text, vision
from paddleshim.dataset import common
from paddleshim.utils import download

#: What Paddle 3.3.1 gives: a checksum of the addresses, folders and MD5 sums, and the `summary`.
#: Fields that it numbers in the order of a set, and WMT16's targets, are left out.
PADDLE = [
    ("vision.MNIST()", 2431510574, 2797877231, 263.646),
    ('vision.datasets.MNIST(mode="test", backend="cv2")', 2202766461, 4077328444, 139.677),
    ("vision.datasets.FashionMNIST(transform=vision.ToTensor())", 2363143427, 2720932837, 34.4676),
    ('vision.datasets.FashionMNIST(mode="test")', 1666059872, 2797877231, 139.677),
    ("vision.datasets.Cifar10()", 3939016724, 1653243445, 140.238),
    ('vision.datasets.Cifar10(mode="TEST", backend="cv2")', 3939016724, 3507242128, 54.1079),
    (
        'vision.datasets.Cifar100(backend="cv2", transform=vision.Transpose())',
        2225525826,
        1812985967,
        -99.8502,
    ),
    ("vision.datasets.Flowers()", 2662746370, 1409842859, -340.046),
    ('vision.datasets.Flowers(mode="valid", backend="cv2")', 2662746370, 622914395, -373.959),
    ("vision.datasets.VOC2012()", 674149708, 1362837816, -80.9012),
    ('vision.datasets.VOC2012(mode="valid", backend="cv2")', 674149708, 92683816, -210.853),
    ("text.UCIHousing()", 2668439898, 4084318102, -9.42757),
    ('text.UCIHousing(mode="test")', 2668439898, 3256133446, 30.5198),
    ("text.Imdb(cutoff=1)", 2190143586, 1054017855, -3.49194),
    ("text.Imikolov(window_size=3, min_word_freq=1)", 3913935641, 1902753807, -0.822767),
    ('text.Imikolov(None, "seq", 5, "test", 1)', 3913935641, 3660145616, 5.47647),
    ('text.Imikolov(None, "seq", 5, "train", 1)', 3913935641, 1333751388, -0.104935),
    ("text.WMT14(dict_size=5)", 418589513, 2999130066, -4.74325),
    (
        '[sample[:1] for sample in text.WMT16(None, "train", 5, 6, "de")]',
        377813801,
        30715113,
        -2.64788,
    ),
    ("[sample[:8] for sample in text.Conll05st()]", 117210059, 1249969554, -1.2472),
    (
        "[sample[:5] + sample[7:] for sample in text.Movielens(test_ratio=0.6)]",
        3918173505,
        364810230,
        -32.2083,
    ),
    ("audio.datasets.ESC50(split=2)", 2113961465, 2433987347, -20.118),
    (
        'audio.datasets.ESC50("dev", 2, "mfcc", n_fft=16, n_mels=4, n_mfcc=3)',
        2113961465,
        1873000905,
        120.044,
    ),
    ('audio.datasets.ESC50("dev", 3, "spectrogram", n_fft=16)', 2113961465, 1266544002, 18.7703),
    (
        'sorted(audio.datasets.TESS("dev", 1), key=lambda sample: sample[1])',
        3803692413,
        3290805786,
        -4.04472,
    ),
    ("dataset.mnist.train()()", 2431510574, 753570473, 35.3582),
    ("dataset.mnist.test()()", 2202766461, 753570473, 54.8562),
    ("dataset.cifar.train10()()", 3939016724, 2247333723, 1.06163),
    ("dataset.cifar.test10()()", 3939016724, 3461478891, 4.51575),
    ("dataset.cifar.train100()()", 2225525826, 325745631, -76.4891),
    ("dataset.cifar.test100()()", 2225525826, 3461478891, 3.28729),
    (
        "dataset.flowers.train(lambda sample: sample[1:], use_xmap=False)()",
        2662746370,
        4135571908,
        101,
    ),
    ("dataset.flowers.test(lambda sample: sample[1:])()", 2662746370, 422164495, 4),
    ("dataset.uci_housing.train()()", 2668439898, 500255969, -9.42757),
    ("dataset.uci_housing.test()()", 2668439898, 452449357, 30.5198),
    ("dataset.imdb.train(dataset.imdb.word_dict())()", 2190143586, 3287833560, -1.45196),
    ("dataset.imdb.test(dataset.imdb.word_dict())()", 2190143586, 2373734277, 0),
    ("dataset.imikolov.train(dataset.imikolov.build_dict(1), 2)()", 3913935641, 169248561, 6.40386),
    (
        "dataset.imikolov.test(dataset.imikolov.build_dict(1), -1, 2)()",
        3913935641,
        3947700237,
        1.40249,
    ),
    ("[sample[:8] for sample in dataset.conll05.test()()]", 845733769, 2855832191, -1.2472),
    (
        "[sample[:5] + sample[7:] for sample in dataset.movielens.test(test_ratio=0.6)()]",
        869154567,
        3125288257,
        -36.3633,
    ),
    ("dataset.wmt14.test(6)()", 418589513, 2852517721, 1.02334),
    ("dataset.wmt14.gen(4)()", 418589513, 2852517721, 0.607254),
    ("dataset.wmt16.train(5, 6)()", 377813801, 1834037381, -7.16831),
    ('dataset.wmt16.validation(9, 9, "de")()', 377813801, 2852517721, 0.234593),
]


@pytest.fixture(autouse=True)
def fetched(site, monkeypatch):
    """Serves the miniatures, which lack the published sums, and notes what is asked for."""
    for name, data in miniatures.FILES.items():
        (site.folder / name).write_bytes(data)
    asked, fetch = set(), download._fetch

    def note(url, path, md5):
        asked.add((url, "".join(Path(path).relative_to(site.folder.parent).parts[1:-1]), md5))
        fetch(url, path, None)

    monkeypatch.setattr(download, "_fetch", note)
    return asked


@pytest.mark.parametrize(("source", "files", "layout", "total"), PADDLE)
def test_samples_match_paddle(fetched, source, files, layout, total):
    scope = {"audio": audio, "dataset": dataset, "text": text, "vision": vision}
    assert miniatures.summary(eval(source, scope)) == (layout, pytest.approx(total, 1e-4))
    assert zlib.crc32(repr(sorted(fetched)).encode()) == files


def test_roles_are_numbered_in_order():
    roles = text.Conll05st()
    tags = list(roles.get_dict()[2])
    assert tags == ["B-A0", "I-A0", "B-A1", "I-A1", "B-V", "I-V", "O"]
    assert [" ".join(tags[i] for i in sample[8]) for sample in roles] == [
        "B-A0 I-A0 B-V O B-A1",
        "O B-A0 O O B-V",
        "B-V",
    ]
    assert dataset.conll05.get_embedding() == roles.get_embedding()


def test_films_are_numbered_in_order():
    films = dataset.movielens
    assert films.movie_categories() == {"Comedy": 0, "Drama": 1}
    assert films.get_movie_title_dict() == {"big": 0, "café": 1}
    assert next(films.train()()) == [1, 1, 2, 10, 1, [1, 0], [0, 1], [5.0]]
    assert (films.max_movie_id(), films.max_user_id(), films.max_job_id()) == (7, 4, 16)


def test_each_language_has_its_own_words():
    captions = text.WMT16(None, "test", 5, 5)
    assert [ids.tolist() for ids in captions[0]] == [[0, 3, 1], [0, 4], [4, 1]]
    assert captions.get_dict("de", reverse=True)[4] == "hund"
    assert dataset.wmt16.get_dict("de", 5) == captions.get_dict("de")
    assert dataset.wmt14.get_dict(4)[1][3] == "ein"


def test_folds_do_not_depend_on_the_file_system():
    assert audio.datasets.TESS("train", 3, 2).labels == [0, 6]
    assert audio.datasets.TESS("dev", 3, 2).labels == [5]


def test_a_cycle_goes_on():
    samples = itertools.islice(dataset.cifar.train10(cycle=True)(), 5)
    assert [label for _, label in samples] == [3, 1, 2, 3, 1]


def test_given_files_are_not_fetched(site):
    assert len(vision.Cifar100(site.folder / "cifar-100-python.tar.gz", download=False)) == 2
    with pytest.raises(AssertionError, match="download is False"):
        vision.MNIST(download=False)
    with pytest.raises(AssertionError, match="mode"):
        vision.Cifar10(mode="valid")
    with pytest.raises(ValueError, match="not the archive"):
        vision.Cifar10(site.folder / "cifar-100-python.tar.gz")
    assert not site.asked


def test_a_batch_from_python_2(tmp_path):
    """The published batches spell both text and pixels as Python 2's strings."""
    array = (
        b"cnumpy.core.multiarray\n_reconstruct\ncnumpy\nndarray\nK\0\x85U\1b\x87Rq\1(K\1K\1M\0\x0c\x86"
        b"cnumpy\ndtype\nU\2u1K\0K\1\x87Rq\2(K\3U\1|NNNJ\xff\xff\xff\xffJ\xff\xff\xff\xffK\0tb"
        b"\x89T\0\x0c\0\0" + b"\xc8" * 3072 + b"tb"
    )
    batch = b"\x80\2}(U\4data" + array + b"U\6labels]K\7au."
    (tmp_path / "cifar").write_bytes(miniatures.tar({"data_batch_1": batch}))
    [(image, label)] = vision.Cifar10(tmp_path / "cifar")
    assert (image.getpixel((3, 3)), label) == ((200, 200, 200), 7)


def test_a_batch_holds_only_data(tmp_path):
    (tmp_path / "cifar").write_bytes(miniatures.tar({"data_batch_1": pickle.dumps(print)}))
    with pytest.raises(ValueError, match="only containers"):
        vision.Cifar10(tmp_path / "cifar")


def test_folders(tmp_path):
    root = tmp_path / "images"
    for name in ("dog/b.PNG", "dog/deep/a.png", "cat/z.png", "cat/notes.txt"):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(miniatures.png(2, 3))
    classes = vision.DatasetFolder(root, transform=np.array)
    assert (classes.classes, classes.targets) == (["cat", "dog"], [0, 1, 1])
    np.testing.assert_array_equal(classes[1][0], np.dstack([miniatures.pixels(2, 3)] * 3))
    assert list(vision.ImageFolder(root, lambda path: Path(path).stem)) == [["z"], ["b"], ["a"]]
    assert len(vision.ImageFolder(root, is_valid_file=lambda path: "notes" in path)) == 1
    with pytest.raises(RuntimeError, match="no files"):
        vision.DatasetFolder(root, extensions=[".jpg"])


def test_a_reader_is_split_among_trainers(tmp_path):
    common.split(range(7).__iter__, 2, str(tmp_path / "%d.part"))
    assert list(common.cluster_files_reader(str(tmp_path / "*.part"), 2, 1)()) == [2, 3, 6]


def test_images_by_opencv(tmp_path):
    pytest.importorskip("cv2")
    (tmp_path / "image.png").write_bytes(miniatures.png(4, 6, 3))
    image = dataset.image.load_and_transform(tmp_path / "image.png", 4, 2, False, mean=[1, 2, 3])
    wanted = miniatures.pixels(4, 6, 3)[1:3, 2:4, ::-1] - np.float32([1, 2, 3])
    np.testing.assert_array_equal(image, wanted.transpose(2, 0, 1))
    np.testing.assert_array_equal(
        vision.datasets.folder.cv2_loader(str(tmp_path / "image.png")), miniatures.pixels(4, 6, 3)
    )
    assert next(dataset.flowers.train()())[0].shape == (3 * 224 * 224,)


def test_pretrained_weights_are_loaded(site):
    trained = vision.shufflenet_v2_x0_25(num_classes=2)
    paddle.save(trained.state_dict(), str(site.folder / "shufflenet_v2_x0_25.pdparams"))
    loaded = vision.shufflenet_v2_x0_25(pretrained=True, num_classes=2)
    assert paddle.equal_all(loaded._fc.weight, trained._fc.weight)
    with pytest.raises(AssertionError, match="no weights"):
        vision.mobilenet_v1(pretrained=True, scale=0.25)
