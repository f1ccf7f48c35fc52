"""Headstart: which dataset should your text model learn from first?

Only the names exported here are public.
"""

from headstart.base.errors import HeadstartError
from headstart.reporting.results import CacheSummary, Inspection, Methods, Predictions, Ranking
from headstart.reporting.search_result import SearchResult
from headstart.representations.profile import Profile
from headstart.selection.selector import Need, Selector, register
from headstart.tasks.data import Data
from headstart.workflows.looking import cache, inspect, methods
from headstart.workflows.predicting import predict
from headstart.workflows.ranking import rank
from headstart.workflows.searching import search

__all__ = [
    "CacheSummary",
    "Data",
    "HeadstartError",
    "Inspection",
    "Methods",
    "Need",
    "Predictions",
    "Profile",
    "Ranking",
    "SearchResult",
    "Selector",
    "cache",
    "inspect",
    "methods",
    "predict",
    "rank",
    "register",
    "search",
]
