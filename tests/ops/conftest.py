def pytest_addoption(parser):
    parser.addoption("--each-row", action="store_true", help="name each row that a check skips")
