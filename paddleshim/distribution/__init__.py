"""`paddle.distribution`: probability distributions, in both modes."""

from paddleshim._core.namespace import reexport
from paddleshim.distribution.bernoulli import *
from paddleshim.distribution.beta import *
from paddleshim.distribution.binomial import *
from paddleshim.distribution.categorical import *
from paddleshim.distribution.cauchy import *
from paddleshim.distribution.chi2 import *
from paddleshim.distribution.continuous_bernoulli import *
from paddleshim.distribution.dirichlet import *
from paddleshim.distribution.distribution import Distribution
from paddleshim.distribution.exponential import *
from paddleshim.distribution.exponential_family import *
from paddleshim.distribution.gamma import *
from paddleshim.distribution.geometric import *
from paddleshim.distribution.gumbel import *
from paddleshim.distribution.independent import *
from paddleshim.distribution.kl import *
from paddleshim.distribution.laplace import *
from paddleshim.distribution.lkj_cholesky import *
from paddleshim.distribution.lognormal import *
from paddleshim.distribution.multinomial import *
from paddleshim.distribution.multivariate_normal import *
from paddleshim.distribution.normal import *
from paddleshim.distribution.poisson import *
from paddleshim.distribution.student_t import *
from paddleshim.distribution.transform import *
from paddleshim.distribution.transformed_distribution import *
from paddleshim.distribution.uniform import *

reexport(globals())
