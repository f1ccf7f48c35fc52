"""Whether a licence, as a pool or a dataset's card states it, allows commercial use."""

import re

_VERSION = r"(-?v?\d(\.\d)?)?"
#: Spelt as SPDX and the Hub do. "No derivatives" is not among them, as a model may be one.
_COMMERCIAL = re.compile(
    rf"""cc-?by(-sa)?(-\d(\.\d)?(-(?!nc|nd)[a-z]{{2}}|-igo|-international|-unported)?)?
    |(cc0|pddl|odbl|odc-by|o-uda|cdla-permissive|cdla-sharing|etalab|ogl-uk){_VERSION}
    |(apache|afl|artistic|ecl|epl|eupl|mpl|osl){_VERSION}
    |(agpl|gfdl|gpl|lgpl){_VERSION}(-only|-or-later|\+)?
    |bsd(-[23]-clause(-clear)?)?|0bsd|mit(-0)?|isc|unlicense|wtfpl|zlib|public-domain""",
    re.VERBOSE,
)


def allows_commercial_use(licence: str) -> bool:
    """Only if the text is nothing but the names of licences that are all known to allow it.

    Any further word may be a condition, as in `MIT, for research only`.
    """
    parts = re.split(r"[;,]|\sand\s|\sor\s(?!later)", licence.casefold())
    names = ("-".join(re.sub(r"\blicen[cs]e\b|[()]", " ", part).split()) for part in parts)
    return all(map(_COMMERCIAL.fullmatch, names))
