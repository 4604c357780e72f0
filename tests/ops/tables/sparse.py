"""The sparse operators that Paddle has for the CPU. Results are compared as their dense parts."""

from ops.table import expr, f64, mask

#: Each name stands for the sparse form of an input that has zeros.
FORMS = {
    "COO_X": "(x * m.astype(x.dtype)).to_sparse_coo(x.ndim)",
    "COO_Y": "(y * n.astype(x.dtype)).to_sparse_coo(x.ndim)",
    "IMAGE": "(x * m.astype(x.dtype)).to_sparse_coo(x.ndim - 1)",
    "CSR_X": "(x * m.astype(x.dtype)).to_sparse_csr()",
    "S.": "paddle.sparse.",
    "N.": "paddle.sparse.nn.functional.",
}


def sparse(source, shape=(3, 4), **inputs):
    csr, image = "CSR_X" in source, "IMAGE" in source
    x = f64(*shape).constant() if csr else f64(*shape)
    inputs = {"x": x, "m": mask(*shape[:-1], 1 if image else shape[-1]), **inputs}
    for name, form in FORMS.items():
        source = source.replace(name, form)
    return expr(source, **inputs).without("vmap", because="each sample has its own entries")


def parts(source):
    return f"(lambda s: [s.indices(), s.values()])({source})"


def rows(source):
    return f"(lambda s: [s.crows(), s.cols(), s.values()])({source})"


OTHER = {"y": f64(3, 4), "n": mask(3, 4)}
VOLUME = (1, 2, 3, 3, 2)

ROWS = [
    sparse(parts("IMAGE"), (2, 3, 2)),
    sparse(rows("CSR_X"), (2, 2, 3)),
    sparse("S.tanh(S.pow(COO_X, 2)).to_dense()"),
    sparse(parts("S.add(COO_X, COO_Y)"), **OTHER),
    sparse("S.subtract(COO_X, COO_Y).to_dense()", **OTHER).without(
        "gradient", because="Paddle crashes"
    ),
    sparse("S.sum(COO_X, 0).to_dense()"),
    sparse("S.sum(IMAGE, 2, keepdim=True).to_dense()", (2, 3, 2)),
    sparse(parts("S.transpose(COO_X, [1, 0])")),
    sparse(rows("S.transpose(CSR_X, [1, 0])")),
    sparse(parts("S.reshape(COO_X, [2, -1, 3])")),
    sparse(rows("S.reshape(CSR_X, [2, 2, 3])")),
    sparse("S.slice(COO_X, [1], [1], [-1]).to_dense()"),
    sparse("S.mask_as(y, COO_X).to_dense()", y=f64(3, 4)),
    sparse("N.softmax(COO_X, 0).to_dense()"),
    sparse(rows("N.softmax(CSR_X)")),
    sparse("N.leaky_relu(COO_X, 0.5).values()"),
    sparse(parts("N.conv3d(IMAGE, w, b, [1, 2, 1], 1)"), VOLUME, w=f64(2, 2, 2, 2, 1), b=f64(1)),
    sparse(parts("N.subm_conv2d(IMAGE, w)"), (2, 3, 3, 2), w=f64(3, 3, 2, 2)),
    sparse(parts("N.max_pool3d(IMAGE, 2, 1)"), VOLUME),
]
