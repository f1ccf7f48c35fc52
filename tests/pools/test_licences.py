import pytest

from headstart.pools.licences import allows_commercial_use

ALLOWED = [
    "MIT",
    "MIT License",
    "Apache-2.0",
    "Apache License 2.0",
    "apache-2.0, cc-by-sa-3.0",
    "CC BY 4.0",
    "CC BY-SA 3.0 ES",
    "CC0 1.0",
    "CDLA-Sharing 1.0",
    "GPL-3.0-or-later",
    "GPLv3",
    "bsd-3-clause",
    "(MIT OR Apache-2.0) AND odc-by",
    "Unlicense",
    "public domain",
]
REFUSED = [
    "",
    "not stated",
    "none stated for the data; GPL-3.0 for the copy's repository",
    "CC BY-SA 4.0 for the scores; each text under its own source's",
    "CC BY-NC 4.0",
    "CC BY NC",
    "CC BY 4.0 NC",
    "cc-by-nc-sa-4.0",
    "CC BY-ND 4.0",
    "cc",
    "mit, cc-by-nc-4.0",
    "MIT, for research only",
    "MIT (non-commercial)",
    "Apache-2.0 WITH Commons-Clause",
    "research use permitted",
    "other",
    "unknown",
    "openrail",
    "License",
]


@pytest.mark.parametrize("licence", ALLOWED + REFUSED)
def test_only_known_licences_with_no_further_terms_allow_commercial_use(licence):
    assert allows_commercial_use(licence) == (licence in ALLOWED)
