"""Find the sequences that are not what they seem."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"
__all__ = [
    "AutoencoderSettings",
    "Model",
    "NucsiftError",
    "Table",
    "UsageError",
    "audit_library",
    "classify_transcripts",
    "clean_library",
    "evaluate_models",
    "find_outgroups",
    "identify_barcodes",
    "load_model",
    "load_reference",
    "save_model",
    "save_reference",
    "train_model",
]

if TYPE_CHECKING:
    from nucsift.barcodes.audit import audit_library, clean_library
    from nucsift.barcodes.autoencoder import AutoencoderSettings
    from nucsift.barcodes.identify import identify_barcodes, load_reference, save_reference
    from nucsift.barcodes.outgroups import find_outgroups
    from nucsift.coding.evaluate import evaluate_models
    from nucsift.coding.model import Model
    from nucsift.coding.model_file import load_model, save_model
    from nucsift.coding.predict import classify_transcripts
    from nucsift.coding.training.train import train_model
    from nucsift.core.errors import NucsiftError, UsageError
    from nucsift.core.table import Table

# Imported on first use, so that `nucsift --help` never waits for NumPy and numba.
_HOMES = {
    "save_reference": "barcodes.identify",
    "load_reference": "barcodes.identify",
    "clean_library": "barcodes.audit",
    "AutoencoderSettings": "barcodes.autoencoder",
    "Model": "coding.model",
    "NucsiftError": "core.errors",
    "Table": "core.table",
    "UsageError": "core.errors",
    "audit_library": "barcodes.audit",
    "classify_transcripts": "coding.predict",
    "evaluate_models": "coding.evaluate",
    "find_outgroups": "barcodes.outgroups",
    "identify_barcodes": "barcodes.identify",
    "load_model": "coding.model_file",
    "save_model": "coding.model_file",
    "train_model": "coding.training.train",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'nucsift' has no attribute {name!r}")
    return getattr(import_module(f"nucsift.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
