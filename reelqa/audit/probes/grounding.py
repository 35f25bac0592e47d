"""Probes of whether answers come from the video, and from the right part of it."""

from reelqa.audit.sights import Sight, seen_as
from reelqa.audit.trials import Material, Trial
from reelqa.evals.items import Item

NO_SPANS = "No question has gold spans."


def no_video(material: Material) -> Trial:
    return material.trial(lambda item: seen_as(item, Sight(only=[])), "")


def wrong_video(material: Material) -> Trial:
    """All questions on one video get the same stand-in, so that they still share its frames."""
    first_on = list({item.video: item for item in material.items}.values())
    following = {item.video: first_on[(place + 1) % len(first_on)] for place, item in enumerate(first_on)}

    def swap(item: Item) -> Item | None:
        other = following[item.video]
        return None if other.video == item.video else seen_as(item, Sight(footage_of=other.id))

    return material.trial(swap, "All questions are about one video.")


def pos_vqa(material: Material) -> Trial:
    return material.trial(lambda i: seen_as(i, Sight(only=i.gold_spans)) if i.gold_spans else None, NO_SPANS)


def neg_vqa(material: Material) -> Trial:
    return material.trial(
        lambda item: seen_as(item, Sight(without=item.gold_spans)) if item.gold_spans else None, NO_SPANS
    )
