from pet.studies import Study, sidecar_of
from PIL import Image

from carotid_tf.api.idif import idif

MARKUP = '"><img src=x onerror=alert(1)>#{{7}}'


def test_the_input_function_page(tmp_path, page):
    study = Study.within(tmp_path)
    pet = study.altered(tmp_path, Units=f"$\\{MARKUP}$")
    pet.with_suffix(".json").rename(tmp_path / f"{MARKUP}_pet.json")
    pet = pet.rename(tmp_path / f"{MARKUP}_pet.nii")
    blood = idif(pet, study.head, 4, tmp_path, study.arteries.with_array(study.arteries.array % 2))
    page.goto(next(tmp_path.glob("*_report.html")).as_uri())
    assert page.title() == f"Input function: {MARKUP}_recording-idif_blood.tsv"
    text, summary = page.text_content("main"), sidecar_of(blood)["Summary"]
    assert f"The peak is {summary['peak']:,.0f} $\\{MARKUP}$ at {summary['peak_time_s']:g} s" in text
    assert f"averages {summary['tail']:,.0f}" in text
    assert "The right artery is left out: too little of it is in the mask." in text
    assert page.get_by_role("row", name="likeness, left").locator("td").last.text_content() == "below 0.65"
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 4
    assert Image.open(next(tmp_path.glob("*_curves.png"))).format == "PNG"
