"""Who takes part in a comparison: each label's kind, and its candidates."""

from collections.abc import Mapping, Sequence, Sized
from typing import Any

from ..core.checks import as_list, check_choice
from ..core.errors import InputError
from ..models import KNN, RatingModel
from .grids import FAMILIES, FIELD_GUIDE, LABEL_OF_NAME, NO_NEIGHBOURS
from .methods import Label, as_rating_model, labelled

Candidates = dict[Label, list[RatingModel]]
BY_ITEM = ", by item"


def entrants(
    extra: object, rivals: object, by: str, variants: list[str], threads: int | None
) -> tuple[dict[Label, str], Candidates]:
    """Return each label's kind, and its candidates as unfitted models."""
    check_choice("by", by, ["user", "item", "both"])
    given = own_candidates(extra)
    yours = {label: methods for label, methods in given.items() if methods != ["all"]}
    families = _built_in(rivals, with_field_guide=len(yours) < len(given)) | {"yours": yours}
    _check_labels([label for family in families.values() for label in family], variants)

    kinds: dict[Label, str] = {}
    candidates: Candidates = {}
    for kind, family in families.items():
        for label, methods in family.items():
            kinds[label] = kind
            candidates[label] = [as_rating_model(method, threads) for method in methods]
    if by != "user":
        suffix = BY_ITEM if by == "both" else ""
        for label in [label for label in candidates if _are_user_based(candidates[label])]:
            turned = f"{label}{suffix}" if suffix else label
            kinds[turned] = kinds[label] + suffix
            candidates[turned] = [
                as_rating_model(m).set_params(by="item") for m in candidates[label]
            ]
    return kinds, candidates


def own_candidates(extra: object) -> dict[Label, list[Any]]:
    """Return {label: candidates} from whatever a comparison takes as `extra`."""
    if extra is None or (isinstance(extra, Sized) and not len(extra)):
        return {}
    found = {}
    for label, given in labelled(extra).items():
        found[label] = list(given) if isinstance(given, list | tuple) else [given]
        if not found[label]:
            raise InputError(f"{label!r} needs a candidate.")
    return found


def checked_variants(variants: object) -> Mapping[str, Mapping[str, Any]]:
    """Require {label: {setting: value}}, or None."""
    if variants is None:
        return {}
    if isinstance(variants, Mapping) and all(isinstance(v, Mapping) for v in variants.values()):
        return variants
    raise InputError(f"variants must be {{label: {{setting: value}}}}, not {variants!r}.")


def _built_in(rivals: object, with_field_guide: bool) -> dict[str, Mapping[Any, Sequence[object]]]:
    families = FAMILIES | {"field guide": FIELD_GUIDE}
    if rivals is None:
        wanted = [label for family in FAMILIES.values() for label in family]
    else:
        wanted = [LABEL_OF_NAME.get(str(rival), str(rival)) for rival in as_list(rivals)]
    for label in wanted:
        check_choice("rival", label, [label for family in families.values() for label in family])
    wanted += [*FAMILIES[NO_NEIGHBOURS], *(FIELD_GUIDE if with_field_guide else [])]
    return {
        kind: {label: methods for label, methods in family.items() if label in wanted}
        for kind, family in families.items()
    }


def _are_user_based(models: Sequence[RatingModel]) -> bool:
    return all(isinstance(model, KNN) and model.by == "user" for model in models)


def _check_labels(entering: list[Label], variants: list[str]) -> None:
    if len(entering) == len(FAMILIES[NO_NEIGHBOURS]):
        raise InputError("There is no measure to compare: give rivals=, or one of your own.")
    if variants and "BS" not in entering:
        raise InputError("variants are changes to BS, so BS must be among the rivals.")
    labels = [*entering, *variants]
    for label in labels:
        is_derived = str(label).endswith(", residual") or (
            str(label).endswith(BY_ITEM) and str(label).removesuffix(BY_ITEM) in labels
        )
        if is_derived or labels.count(label) > 1 or (label == "Blend" and label in variants):
            raise InputError(f"The label {label!r} is taken. Give your measure another.")
