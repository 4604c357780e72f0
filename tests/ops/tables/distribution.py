"""Each row asks one distribution, or one transform, for everything that it can work out."""

from ops.table import expr, f64, tensor

SHARED = ["mean", "variance", "entropy()", "log_prob(v)"]
KL = "paddle.distribution.kl_divergence(d, other)"


def positive(*shape):
    return f64(*shape, low=0.3, high=3)


def unit(*shape):
    return f64(*shape, low=0.1, high=0.9)


def law(make, asked, other=None, **inputs):
    """`make` and `other` are the arguments of two distributions of one class."""
    kind, _, arguments = make.partition("(")
    parts = [f"d.{item} * 1" for item in asked] + ([KL] if other else [])
    second = f"paddle.distribution.{kind}({other})" if other else None
    first = f"paddle.distribution.{kind}({arguments}"
    return expr(f"(lambda d, other: [{', '.join(parts)}])({first}, {second})", **inputs)


def transform(make, **inputs):
    make = make.replace("D.", "paddle.distribution.")
    asked = "t(x), t.inverse(t(x)), t.forward_log_det_jacobian(x), t.inverse_log_det_jacobian(t(x))"
    return expr(f"(lambda t: [{asked}])({make})", **inputs)


COUNTS = tensor([[0.0, 3], [2, 1]], "float64").constant()
DEFINITE = "m @ m.t() + paddle.eye(2, dtype=m.dtype)"
CRASH = "Paddle crashes in the gradient of broadcast_tensors"
DATA_SIZED = "the number of terms depends on the parameters"

ROWS = [
    law("Bernoulli(a)", [*SHARED, "cdf(v)"], "b", a=unit(2), b=unit(2), v=unit(3, 2)).without(
        "gradient", because=CRASH
    ),
    law("Beta(a, b)", SHARED, "b, a", a=positive(2), b=positive(1), v=unit(3, 2)),
    law("Binomial(4, a)", SHARED, "4, b", a=unit(2), b=unit(2), v=COUNTS).without(
        "gradient", because=CRASH
    ),
    law(
        "Cauchy(a, b)",
        ["entropy()", "log_prob(v)", "cdf(v)"],
        "b, b * b",
        a=f64(2),
        b=positive(2),
        v=f64(3, 1),
    ),
    law("Chi2(a)", SHARED, "a + 1", a=positive(2), v=positive(2)).without(
        "vmap", because="the constructor reads df to check it"
    ),
    law(
        "ContinuousBernoulli(a)",
        [*SHARED, "cdf(v)", "icdf(v)"],
        "1 - a * a",
        a=f64(2, low=0.1, high=0.4),
        v=unit(2),
    ),
    law("ContinuousBernoulli(a)", SHARED, a=tensor([0.5005], "float64").constant(), v=unit(2)),
    law("Dirichlet(a)", SHARED, "b", a=positive(2, 3), b=positive(3), v=unit(3)),
    law(
        "Exponential(a)",
        [*SHARED, "cdf(v)", "icdf(v)"],
        "b",
        a=positive(2),
        b=positive(2),
        v=unit(2),
    ),
    law("Gamma(a, b)", SHARED, "b, a", a=positive(2), b=positive(2), v=positive(3, 2)),
    law(
        "Geometric(a)",
        ["mean", "entropy()", "log_pmf(2)", "cdf(v)"],
        "b",
        a=unit(2),
        b=unit(2),
        v=COUNTS,
    ),
    law("Gumbel(a, b)", [*SHARED, "stddev", "cdf(v)"], a=unit(2), b=positive(2), v=unit(3, 2)),
    law(
        "Laplace(a, b)",
        [*SHARED, "cdf(v)", "icdf(v)"],
        "b, b * b",
        a=f64(2),
        b=positive(2),
        v=unit(2),
    ),
    law("LogNormal(a, b)", SHARED, "b, b * b", a=f64(2), b=unit(2), v=positive(2)),
    law("Multinomial(3, a)", SHARED, a=positive(2, 2), v=COUNTS).without("gradient", because=CRASH),
    law(
        f"MultivariateNormal(a, {DEFINITE})",
        SHARED,
        f"2 * a, None, {DEFINITE}",
        a=f64(2),
        m=f64(2, 2),
        v=f64(3, 2),
    ).without("gradient", because="Paddle's disagrees with its own finite differences"),
    law(
        "MultivariateNormal(a, scale_tril=m.tril())",
        SHARED,
        a=f64(2),
        m=positive(3, 2, 2),
        v=f64(2, 1, 2),
    ),
    law("Poisson(a)", SHARED, "b", a=positive(2), b=positive(2), v=COUNTS).without(
        "vmap", because=DATA_SIZED
    ),
    law(
        "StudentT(a + 2, b, a)",
        ["mean", "entropy()", "log_prob(v)"],
        a=positive(2),
        b=f64(2),
        v=f64(3, 2),
    ).without("vmap", because="the constructor reads df to check it"),
    law("LKJCholesky(3, a)", ["log_prob(v)"], a=positive(2), v=unit(2, 3, 3)).without(
        "vmap", because="the constructor reads the concentration to check it"
    ),
    law(
        "Independent(paddle.distribution.Normal(a, b), 1)",
        SHARED,
        a=f64(2, 3),
        b=positive(2, 3),
        v=f64(3),
    ),
    law(
        "TransformedDistribution(paddle.distribution.Normal(a, a), "
        "[paddle.distribution.TanhTransform()])",
        ["log_prob(v)"],
        a=positive(2),
        v=unit(3, 2),
    ),
    transform("D.AffineTransform(a, b)", x=f64(3, 2), a=f64(2), b=f64(2)),
    transform("D.PowerTransform(a)", x=positive(2), a=positive(2)),
    transform("D.ChainTransform([D.SigmoidTransform(), D.ExpTransform()])", x=f64(2)),
    transform("D.IndependentTransform(D.TanhTransform(), 1)", x=f64(2, 3)),
    transform("D.ReshapeTransform([2, 2], [4])", x=f64(3, 2, 2)),
    transform("D.StackTransform([D.ExpTransform(), D.TanhTransform()], -1)", x=f64(3, 2)),
    expr("paddle.distribution.StickBreakingTransform()(x)", x=f64(2, 3)).within(1e-6),
    expr("paddle.distribution.SoftmaxTransform()(x)", x=f64(2, 3)),
]
