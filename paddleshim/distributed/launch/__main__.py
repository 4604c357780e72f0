"""`python -m paddle.distributed.launch`."""

from paddleshim.distributed.launch.main import launch

if __name__ == "__main__":
    launch()
