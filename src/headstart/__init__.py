"""Headstart: which dataset should your text model learn from first?

Only the names exported here are public.
"""

from typing import TYPE_CHECKING

from headstart.base.errors import HeadstartError
from headstart.comparing.command import compare
from headstart.comparing.result import Comparison
from headstart.data.dataset import Data
from headstart.data.inspection import Inspection, inspect
from headstart.labelling.command import suggest
from headstart.labelling.result import Suggestions
from headstart.pools.catalogue_command import Sources, sources
from headstart.pools.indexing import IndexResult, index
from headstart.profiles.profile import Need, Profile
from headstart.ranking.command import rank
from headstart.ranking.measures.standalone import measure
from headstart.ranking.methods import Methods, methods
from headstart.ranking.result import Ranking
from headstart.ranking.selectors.selector import Selector, register
from headstart.reporting.command import Report, report
from headstart.research.evaluation.command import evaluate
from headstart.research.evaluation.result import Evaluation
from headstart.research.features.command import Features, features
from headstart.research.grids.command import grid
from headstart.research.grids.result import GridResult
from headstart.research.learning.command import LearnResult, learn
from headstart.research.splitting.command import SplitResult, split
from headstart.runtime.cache_command import CacheSummary, cache
from headstart.searching.command import search
from headstart.searching.result import SearchResult
from headstart.serving.command import predict
from headstart.serving.exporting.command import export
from headstart.serving.exporting.result import Export
from headstart.serving.loading import load
from headstart.serving.model import Model
from headstart.serving.result import Predictions
from headstart.serving.service.command import Served, serve

if TYPE_CHECKING:
    from headstart.searching.classifier import Classifier

__all__ = [
    "CacheSummary",
    "Classifier",
    "Comparison",
    "Data",
    "Evaluation",
    "Export",
    "Features",
    "GridResult",
    "HeadstartError",
    "IndexResult",
    "Inspection",
    "LearnResult",
    "Methods",
    "Model",
    "Need",
    "Predictions",
    "Profile",
    "Ranking",
    "Report",
    "SearchResult",
    "Selector",
    "Served",
    "Sources",
    "SplitResult",
    "Suggestions",
    "cache",
    "compare",
    "evaluate",
    "export",
    "features",
    "grid",
    "index",
    "inspect",
    "learn",
    "load",
    "measure",
    "methods",
    "predict",
    "rank",
    "register",
    "report",
    "search",
    "serve",
    "sources",
    "split",
    "suggest",
]


def __getattr__(name: str) -> type:
    """scikit-learn takes a second to import, so only a user of `Classifier` waits for it."""
    if name != "Classifier":
        raise AttributeError(f"module 'headstart' has no attribute '{name}'")
    from headstart.searching.classifier import Classifier

    return Classifier
