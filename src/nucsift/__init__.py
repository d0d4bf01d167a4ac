"""Find the sequences that are not what they seem."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from nucsift import defaults

__version__ = "0.2.0"
__all__ = [
    "AutoencoderSettings",
    "Library",
    "Model",
    "NucsiftError",
    "OutputFiles",
    "Reference",
    "Table",
    "UsageError",
    "audit_library",
    "classify_transcripts",
    "clean_library",
    "defaults",
    "evaluate_models",
    "find_outgroups",
    "identify_barcodes",
    "load_model",
    "load_reference",
    "save_library",
    "save_model",
    "save_reference",
    "species_table",
    "train_model",
    "write_report",
    "write_summary",
    "write_table",
]

if TYPE_CHECKING:
    from nucsift.barcodes.audit.check import audit_library
    from nucsift.barcodes.audit.clean import clean_library
    from nucsift.barcodes.audit.species import species_table
    from nucsift.barcodes.identify.queries import identify_barcodes, load_reference
    from nucsift.barcodes.identify.reference import Reference
    from nucsift.barcodes.identify.reference_file import save_reference
    from nucsift.barcodes.outgroups.esk.autoencoder import AutoencoderSettings
    from nucsift.barcodes.outgroups.find import find_outgroups
    from nucsift.coding.classify import classify_transcripts
    from nucsift.coding.evaluate import evaluate_models
    from nucsift.coding.model import Model
    from nucsift.coding.model_file import load_model, save_model
    from nucsift.coding.training.train import train_model
    from nucsift.core.errors import NucsiftError, UsageError
    from nucsift.core.table import Table
    from nucsift.io.library.read import Library
    from nucsift.io.library.writers import save_library
    from nucsift.io.output_files import OutputFiles
    from nucsift.io.tables import write_table
    from nucsift.report.write import write_report, write_summary

# Imported on first use, so that `nucsift --help` never waits for NumPy and numba.
_HOMES = {
    "AutoencoderSettings": "barcodes.outgroups.esk.autoencoder",
    "Library": "io.library.read",
    "Model": "coding.model",
    "NucsiftError": "core.errors",
    "OutputFiles": "io.output_files",
    "Reference": "barcodes.identify.reference",
    "Table": "core.table",
    "UsageError": "core.errors",
    "audit_library": "barcodes.audit.check",
    "classify_transcripts": "coding.classify",
    "clean_library": "barcodes.audit.clean",
    "evaluate_models": "coding.evaluate",
    "find_outgroups": "barcodes.outgroups.find",
    "identify_barcodes": "barcodes.identify.queries",
    "load_model": "coding.model_file",
    "load_reference": "barcodes.identify.queries",
    "save_library": "io.library.writers",
    "save_model": "coding.model_file",
    "save_reference": "barcodes.identify.reference_file",
    "species_table": "barcodes.audit.species",
    "train_model": "coding.training.train",
    "write_report": "report.write",
    "write_summary": "report.write",
    "write_table": "io.tables",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'nucsift' has no attribute {name!r}")
    return getattr(import_module(f"nucsift.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
