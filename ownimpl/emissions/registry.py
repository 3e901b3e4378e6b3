"""From a family's name, or its JSON, to an emission."""

from collections.abc import Mapping
from typing import TypeAlias

from ownimpl.arrays import Setting
from ownimpl.core import validation
from ownimpl.core.batch import Batch
from ownimpl.emissions.base import FAMILIES, Family

Description: TypeAlias = str | Mapping[str, Setting]
"""A family's name; or that name under "family", beside the settings that shape it."""


def family_named(name: object) -> type[Family]:
    if not isinstance(name, str) or name not in FAMILIES:
        raise ValueError(f"emission.family is {name!r}, but must be one of {', '.join(FAMILIES)}.")
    return FAMILIES[name]


def emission_from_dict(fields: object) -> Family:
    if not isinstance(fields, Mapping):
        raise ValueError(f"emission must be an object with a family and its parameters, not {fields!r:.60}.")
    family = family_named(fields.get("family"))
    # A file must say what its covariances mean, since a (K, D) diag and a (D, D) tied one can look alike.
    required = [name for name in (*family.parameters, *family.settings) if name not in family.optional]
    validation.require_keys("emission", fields, ["family", *required], family.optional)
    return family.from_fields({name: value for name, value in fields.items() if name != "family"})


def settings_of(description: Description) -> dict[str, Setting]:
    return dict(description) if isinstance(description, Mapping) else {"family": description}


def blank_emission(description: Description, size: int, batch: Batch) -> Family:
    settings = settings_of(description)
    family = family_named(settings.pop("family", None))
    try:
        return family.blank(size, batch, **settings)
    except TypeError:
        raise ValueError(
            f"the {family.family} family does not take all of the settings {', '.join(settings)}."
        ) from None
