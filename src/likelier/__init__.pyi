from . import charts as charts
from .analysis.api import analyze as analyze
from .analysis.api import compare as compare
from .analysis.learning import learn_prior as learn_prior
from .analysis.learnt import LearntPrior as LearntPrior
from .analysis.mcmc import mcmc as mcmc
from .analysis.plan import plan as plan
from .analysis.result import Result as Result
from .analysis.result import Results as Results
from .bandits.bandit import Bandit as Bandit
from .bandits.simulator import simulate as simulate
from .data.metrics import Category as Category
from .data.metrics import Count as Count
from .data.metrics import Duration as Duration
from .data.metrics import Mean as Mean
from .data.metrics import Rate as Rate
from .data.metrics import Ratio as Ratio
from .data.metrics import Revenue as Revenue
from .errors import InputError as InputError
from .stats.beliefs import Dirichlet as Dirichlet
from .stats.beliefs import Gamma as Gamma
from .stats.beliefs import Normal as Normal
from .stats.beliefs import Student as Student
from .stats.beta import Beta as Beta
from .stats.closed_form import expected_loss as expected_loss
from .stats.closed_form import prob_greater as prob_greater

__version__: str
