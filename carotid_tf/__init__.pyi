import typing

__version__: str

if typing.TYPE_CHECKING:  # So that mypy reads this last: these modules import `__version__` from here.
    from .api.batch import Batch as Batch
    from .api.cohort import cohort as cohort
    from .api.demo import demo as demo
    from .api.evaluate import Evaluation as Evaluation
    from .api.evaluate import evaluate as evaluate
    from .api.export import export as export
    from .api.idif import idif as idif
    from .api.idif_study import idif_study as idif_study
    from .api.measure import measure_masks as measure_masks
    from .api.phantom_brain import phantom_brain as phantom_brain
    from .api.phantom_head import phantom_head as phantom_head
    from .api.phantom_neck import phantom_neck as phantom_neck
    from .api.phantom_pet import phantom_pet as phantom_pet
    from .api.pvs_segment import pvs_segment as pvs_segment
    from .api.pvs_train import pvs_finetune as pvs_finetune
    from .api.pvs_train import pvs_pretrain as pvs_pretrain
    from .api.segment import segment as segment
    from .api.segment import segment_scan as segment_scan
    from .api.segmentation import Segmentation as Segmentation
    from .api.selftrain import selftrain as selftrain
    from .api.wall_evaluate import wall_evaluate as wall_evaluate
    from .api.wall_segment import wall_segment as wall_segment
    from .api.wall_train import wall_train as wall_train
    from .errors import CarotidError as CarotidError
    from .imaging.read import read_scan as read_scan
    from .imaging.volume import LabelMap as LabelMap
    from .imaging.volume import Scan as Scan
