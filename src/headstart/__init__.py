"""Headstart: which dataset should your text model learn from first?

Only the names exported here are public.
"""

from headstart.base.errors import HeadstartError
from headstart.reporting.evaluation_result import Evaluation
from headstart.reporting.research_results import GridResult, SplitResult
from headstart.reporting.results import CacheSummary, Inspection, Methods, Predictions, Ranking
from headstart.reporting.search_result import SearchResult
from headstart.representations.profile import Profile
from headstart.selection.selector import Need, Selector, register
from headstart.tasks.data import Data
from headstart.workflows.evaluating import evaluate
from headstart.workflows.grids.command import grid
from headstart.workflows.looking import cache, inspect, methods
from headstart.workflows.predicting import predict
from headstart.workflows.ranking import rank
from headstart.workflows.searching import search
from headstart.workflows.splitting import split

__all__ = [
    "CacheSummary",
    "Data",
    "Evaluation",
    "GridResult",
    "HeadstartError",
    "Inspection",
    "Methods",
    "Need",
    "Predictions",
    "Profile",
    "Ranking",
    "SearchResult",
    "Selector",
    "SplitResult",
    "cache",
    "evaluate",
    "grid",
    "inspect",
    "methods",
    "predict",
    "rank",
    "register",
    "search",
    "split",
]
