"""`paddleshim inspect`."""

import pytest
from paddle_files import FOLDERS

import paddleshim as paddle
from paddleshim._dropin.commands.inspect import main


@pytest.mark.parametrize("name", ["cnn", "cnn.{}", "cnn.pdiparams"])
@pytest.mark.parametrize("suffix", FOLDERS)
def test_a_model(capsys, name, suffix):
    assert main([str(FOLDERS[suffix] / name.format(suffix))]) == 0
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert lines[lines.index("inputs:") + 1] == "image float32[-1, 3, 16, 16]"
    assert "softmax 1" in lines and lines[-1] == "unsupported: nothing; the model loads"


def test_what_stops_a_model_from_loading(capsys, saved):
    saved.save(saved.network())
    saved.file(".pdiparams").write_bytes(b"")
    assert main([str(saved.folder)]) == 1
    assert "识别.pdiparams: it is empty" in capsys.readouterr().err
    saved.file(".json").write_text(saved.file(".json").read_text().replace("1.tanh", "1.my_op"))
    assert main([str(saved.prefix)]) == 1
    assert capsys.readouterr().out.endswith("unsupported:\n  my_op\n")


def test_a_folder_with_a_program_and_no_weights(capsys, saved):
    saved.save(saved.network())
    saved.file(".pdiparams").unlink()
    (saved.folder / "config.json").write_text('{"labels": 2}')
    assert main([str(saved.folder)]) == 0
    shown = capsys.readouterr().out
    assert "parameters: not found (2 tensors" in shown and "needs its weights" in shown


def test_a_checkpoint(capsys, saved):
    paddle.save({"net": saved.network().state_dict(), "epoch": 3}, saved.file(".pdparams"))
    assert main([str(saved.file(".pdparams"))]) == 0
    shown = " ".join(capsys.readouterr().out.split())
    assert "2 tensors, 15 elements" in shown and "net/0.weight float32[4, 3]" in shown
    assert shown.endswith("epoch 3")
