"""What a result owes: its version, settings and citations."""

from importlib.metadata import version
from typing import Any

from engine.campaign import Campaign
from engine.observations.catalogue import Paper, catalogue
from engine.priors.prior import find_prior

_JOURNALS = {
    "A&A": r"Astronomy \& Astrophysics",
    "ApJ": "The Astrophysical Journal",
    "ApJL": "The Astrophysical Journal Letters",
    "PRD": "Physical Review D",
    "PRL": "Physical Review Letters",
    "PRX": "Physical Review X",
}


def papers(campaign: Campaign) -> dict[str, tuple[Paper, str]]:
    """By key: each paper behind the active sources and the prior, with its data release."""
    known, releases = catalogue(), {}
    for observation in (entry.observation() for entry in campaign.active):
        if observation.source and observation.analysis:
            analysis = known.find(observation.source).find(observation.analysis)
            releases[analysis.paper] = analysis.release
    methods = find_prior(campaign.prior).papers
    for key in [*methods, *(["komoltsev2022", "gorda2023"] if campaign.pqcd else [])]:
        releases[key] = ""
    return {key: (known.paper[key], release) for key, release in releases.items()}


def provenance(campaign: Campaign) -> dict[str, Any]:
    cited = [
        f"{paper}; {release}" if release else str(paper)
        for paper, release in papers(campaign).values()
    ]
    settings = campaign.provenance
    observations = settings.pop("observations")
    return {
        "eoscope_version": version("eoscope"),
        "settings": settings,
        "observations": observations,
        "citations": [*cited, *(model.citation for model in campaign.model if model.citation)],
    }


def provenance_lines(campaign: Campaign, *extra: str) -> list[str]:
    """The same as sentences, for a file's header or a figure's foot."""
    facts = provenance(campaign)
    own = [f"prior_checksum = {x}" for x in [facts["settings"].get("prior_checksum")] if x]
    return [
        f"eoscope {facts['eoscope_version']}: {'; '.join([campaign.settings_text, *own, *extra])}",
        f"Observations: {'; '.join(facts['observations']) or 'none'}",
        *(f"Cite: {citation}" for citation in facts["citations"]),
    ]


def bibtex(campaign: Campaign) -> str:
    entries = []
    for key, (paper, release) in papers(campaign).items():
        fields = {
            "author": paper.author.replace(" & ", " and ")
            if "&" in paper.author
            else f"{paper.author} and others",
            "year": paper.year,
            "journal": _JOURNALS.get(paper.journal, paper.journal) or "arXiv e-prints",
            "volume": paper.volume,
            "pages": paper.page,
            "eprint": paper.arxiv,
            "archiveprefix": paper.arxiv and "arXiv",
            "note": release and f"Data: {release}",
        }
        body = "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items() if value)
        entries.append(f"@article{{{key},\n{body}}}\n")
    return "\n".join(entries)
