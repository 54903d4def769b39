"""Bring a fit that an earlier release saved, in a file or by R's ``saveRDS``, up to date."""

from typing import Any

from factorome.model.factorization import MODEL_SCORES, Factorization


def current_fit(**fields: Any) -> Factorization:
    """A fit from its stored fields, whichever release wrote them."""
    info = dict(fields["info"])
    projection = info.get("projection", {})
    if "ridge" in projection and "allows_missing" not in projection:
        info["projection"] = {**projection, "allows_missing": bool(fields["modes"])}
    support = dict(fields["support"])
    if "own_scores" in support:  # sparse CP's scores were those of its model
        own = support.pop("own_scores").set_axis(fields["scores"].index)
        fields |= {"scores": own, "support": {MODEL_SCORES: fields["scores"], **support}}
    return Factorization(**{**fields, "info": info})
