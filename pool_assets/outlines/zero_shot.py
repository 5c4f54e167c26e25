"""Finds what a phrase names, with a zero-shot detector, and outlines it with SAM."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pool_assets.networks.runtime import choose_device
from pool_assets.project.errors import InputError, ServiceError, require_extra
from pool_assets.project.ground import Floats

_BOXES_PER_PASS = 16


@dataclass(frozen=True)
class Prompt:
    text_prompt: str = "swimming pool"
    box_threshold: float = 0.24
    text_threshold: float = 0.24
    """Grounding DINO only: the least match between a box and some word of the prompt."""
    detector: str = "IDEA-Research/grounding-dino-tiny"
    segmenter: str = "facebook/sam-vit-base"


class ZeroShot:
    """Both models, loaded by their Hugging Face names or from folders."""

    def __init__(self, prompt: Prompt, device: str = "auto") -> None:
        if not prompt.text_prompt.strip(" ."):
            raise InputError("The text prompt is empty. Name the thing, such as 'swimming pool'.")
        require_extra("prompt", "A text prompt", "torch", "transformers", "PIL")
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
        from transformers import AutoModelForZeroShotObjectDetection, SamModel

        self._prompt, self._device = prompt, choose_device(device)
        self._detector = self._load(AutoModelForZeroShotObjectDetection, prompt.detector)
        self._segmenter = self._load(SamModel, prompt.segmenter)

    def boxes(self, pixels: NDArray[np.uint8]) -> tuple[Floats, Floats]:
        """Left, top, right and bottom in pixels [N,4], and their scores."""
        (model, processor), prompt = self._detector, self._prompt
        phrase = prompt.text_prompt.lower().strip(" .")
        grounded = model.config.model_type.endswith("grounding-dino")
        text = f"{phrase}." if grounded else [[phrase]]
        inputs = processor(images=pixels, text=text, truncation=True, return_tensors="pt")
        (found,) = processor.post_process_grounded_object_detection(
            model(**inputs.to(self._device)),
            threshold=prompt.box_threshold,
            target_sizes=[pixels.shape[:2]],
            **({"text_threshold": prompt.text_threshold} if grounded else {}),
        )
        boxes, scores = (found[key].double().cpu().numpy() for key in ("boxes", "scores"))
        if grounded and len(scores):
            # A box for which no word passes the text threshold comes back with an empty label.
            named = np.array([bool(label.strip(" .")) for label in found["text_labels"]])
            return boxes[named], scores[named]
        return boxes, scores

    def masks(self, pixels: NDArray[np.uint8], boxes: Floats) -> list[NDArray[np.bool_]]:
        """The object in each box, as a mask of the picture's size."""
        model, processor = self._segmenter
        inputs = processor(images=pixels, input_boxes=[boxes.tolist()], return_tensors="pt")
        features = model.get_image_embeddings(inputs["pixel_values"].to(self._device))
        masks: list[NDArray[np.bool_]] = []
        for some in inputs["input_boxes"].float().to(self._device).split(_BOXES_PER_PASS, dim=1):
            drawn = model(image_embeddings=features, input_boxes=some, multimask_output=False)
            (sized,) = processor.post_process_masks(
                drawn.pred_masks.cpu(), inputs["original_sizes"], inputs["reshaped_input_sizes"]
            )
            masks.extend(sized[:, 0].numpy())
        return masks

    def _load(self, kind: Any, name: str) -> tuple[Any, Any]:
        from transformers import AutoProcessor

        try:
            model = kind.from_pretrained(name, use_safetensors=True)
            return model.to(self._device).requires_grad_(False), AutoProcessor.from_pretrained(name)
        except (OSError, ValueError) as error:
            raise ServiceError(
                f"The model {name} could not be loaded ({str(error).strip().splitlines()[0]}). "
                "Check the name and the connection to Hugging Face, or give another name or folder."
            ) from None
