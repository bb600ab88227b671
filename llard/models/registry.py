"""The methods by name. Other packages add theirs to the entry point group `llard.methods`."""

from typing import Any

from llard.models.als import Als
from llard.models.bod import Bod
from llard.models.dcf import Dcf
from llard.models.deca import Deca
from llard.models.ease import Ease
from llard.models.llard import Llard
from llard.models.method import Method
from llard.models.normal import Normal
from llard.models.plus import LlardPlus
from llard.models.popular import Popular
from llard.models.r_ce import ReweightedCe
from llard.models.recent import BuyAgain, ItemKnn, RecentPopular
from llard.models.rlmrec import RlmRec
from llard.models.sasrec import Sasrec
from llard.models.sgdl import Sgdl
from llard.models.sgl import Sgl
from llard.models.simgcl import SimGcl
from llard.models.t_ce import TruncatedCe
from llard.models.wbpr import Wbpr
from llard.registry import Registry

# In the order of Table 1.
METHODS: Registry[type[Method[Any]]] = Registry(
    "method",
    {
        "normal": Normal,
        "wbpr": Wbpr,
        "r-ce": ReweightedCe,
        "t-ce": TruncatedCe,
        "dcf": Dcf,
        "deca": Deca,
        "sgl": Sgl,
        "simgcl": SimGcl,
        "sgdl": Sgdl,
        "rlmrec": RlmRec,
        "bod": Bod,
        "llard": Llard,
        "llard-plus": LlardPlus,
        "popular": Popular,
        "ease": Ease,
        "recent-popular": RecentPopular,
        "buy-again": BuyAgain,
        "item-knn": ItemKnn,
        "als": Als,
        "sasrec": Sasrec,
    },
    "llard.methods",
    lambda kind: isinstance(kind, type) and issubclass(kind, Method),
)
