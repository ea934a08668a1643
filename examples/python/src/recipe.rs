//! A recipe, from the names and the arguments that the Python class has noted.

use std::ops::RangeInclusive;

use nvjpeg::{Affine, AutoAugment, Border, Erasing, Filter, Policy, RandomCrop, Recipe};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};

use crate::errors::{exception, invalid};
use crate::keywords::{Keywords, choose, convert, set_if};
use crate::options::FILTERS;

type Object<'py> = Bound<'py, PyAny>;

const BORDERS: &[(&str, Border)] =
    &[("edge", Border::Edge), ("reflect", Border::Reflect), ("symmetric", Border::Symmetric)];
const SEARCHED: &[(&str, AutoAugment)] = &[
    ("imagenet", AutoAugment::ImageNet),
    ("cifar10", AutoAugment::Cifar10),
    ("svhn", AutoAugment::Svhn),
];

/// A pair, or one number for both ends.
fn range(keywords: &Keywords<'_>, name: &str) -> PyResult<RangeInclusive<f64>> {
    let value: Object<'_> = keywords.require(name)?;
    let [low, high] =
        value.extract().map(|only| [only; 2]).or_else(|_: PyErr| convert(name, &value))?;
    Ok(low..=high)
}

fn filter(keywords: &Keywords<'_>) -> PyResult<Filter> {
    Ok(keywords.choose("filter", FILTERS)?.unwrap_or_default())
}

fn border(value: Object<'_>) -> PyResult<Border> {
    match value.cast::<PyString>() {
        Ok(word) => choose("border", &word.to_cow()?, BORDERS),
        Err(_) => convert("border", &value).map(Border::Color),
    }
}

pub fn erasing(keywords: &Keywords<'_>) -> PyResult<Erasing> {
    Ok(Erasing::new(keywords.require("probability")?)
        .area(range(keywords, "area")?)
        .aspect(range(keywords, "aspect")?))
}

fn affine(keywords: &Keywords<'_>) -> PyResult<Affine> {
    let affine = Affine::new()
        .rotate(range(keywords, "degrees")?)
        .translate(range(keywords, "translate_x")?, range(keywords, "translate_y")?)
        .scale(range(keywords, "scale")?)
        .shear(range(keywords, "shear_x")?, range(keywords, "shear_y")?)
        .filter(filter(keywords)?);
    let affine = keywords.set(affine, "center", |affine, [x, y]: [f64; 2]| affine.center(x, y))?;
    keywords.set(affine, "fill", Affine::fill)
}

fn policy(policy: Policy, keywords: &Keywords<'_>) -> PyResult<Policy> {
    let policy = set_if(policy.filter(filter(keywords)?), keywords.take("bins")?, Policy::bins);
    keywords.set(policy, "fill", Policy::fill)
}

fn recipes(keywords: &Keywords<'_>, name: &str) -> PyResult<Vec<Recipe>> {
    keywords.require::<Vec<Object<'_>>>(name)?.iter().map(read).collect()
}

fn with_step(recipe: Recipe, name: &str, keywords: &Keywords<'_>) -> PyResult<Recipe> {
    let [width, height] = keywords.take("size")?.unwrap_or_default();
    Ok(match name {
        "resize" => recipe.resize(width, height, filter(keywords)?),
        "resize_shorter" => recipe.resize_shorter(
            keywords.require("shorter")?,
            keywords.take("longest")?,
            filter(keywords)?,
        ),
        "random_resized_crop" => {
            let crop =
                RandomCrop::new().area(range(keywords, "area")?).aspect(range(keywords, "aspect")?);
            recipe.random_resized_crop(crop, width, height, filter(keywords)?)
        }
        "crop" => recipe.crop(keywords.require("x")?, keywords.require("y")?, width, height),
        "center_crop" => recipe.center_crop(width, height),
        "random_crop" => {
            recipe.random_crop(width, height, keywords.take("border")?.map(border).transpose()?)
        }
        "pad" => recipe.pad(keywords.require("margins")?, border(keywords.require("border")?)?),
        "mirror" => recipe.mirror(),
        "flip" => recipe.flip(),
        "affine" => recipe.affine(affine(keywords)?),
        "brightness" => recipe.brightness(range(keywords, "factors")?),
        "contrast" => recipe.contrast(range(keywords, "factors")?),
        "saturation" => recipe.saturation(range(keywords, "factors")?),
        "hue" => recipe.hue(range(keywords, "turns")?),
        "gray" => recipe.gray(),
        "solarize" => recipe.solarize(keywords.require("threshold")?),
        "posterize" => recipe.posterize(keywords.require("bits")?),
        "equalize" => recipe.equalize(),
        "autocontrast" => recipe.autocontrast(),
        "sharpness" => recipe.sharpness(range(keywords, "factors")?),
        "blur" => recipe.blur(width, height, range(keywords, "sigmas")?),
        "erase" => recipe.erase(erasing(keywords)?, keywords.require("color")?),
        "trivial_augment_wide" => recipe.policy(policy(Policy::trivial_augment_wide(), keywords)?),
        "rand_augment" => {
            let own =
                Policy::rand_augment(keywords.require("count")?, keywords.require("magnitude")?);
            recipe.policy(policy(own, keywords)?)
        }
        "auto_augment" => {
            let own =
                Policy::auto_augment(keywords.choose("searched", SEARCHED)?.unwrap_or_default());
            recipe.policy(policy(own, keywords)?)
        }
        "sometimes" => {
            recipe.sometimes(keywords.require("probability")?, read(&keywords.require("steps")?)?)
        }
        "one_of" => {
            let weights: Vec<f64> = keywords.require("weights")?;
            recipe.one_of(weights.into_iter().zip(recipes(keywords, "choices")?))
        }
        "shuffled" => recipe.shuffled(recipes(keywords, "parts")?),
        _ => return Err(invalid(format!("a recipe has no step {name:?}"))),
    })
}

pub fn read(recipe: &Object<'_>) -> PyResult<Recipe> {
    let no_recipe = |_| invalid(format!("a recipe must be a nvjpeg_rs.Recipe, not {recipe:?}"));
    let steps: Vec<(String, Bound<'_, PyDict>)> =
        recipe.getattr("_steps").map_err(no_recipe)?.extract()?;
    steps.iter().try_fold(Recipe::new(), |recipe, (name, arguments)| {
        with_step(recipe, name, &Keywords::new(arguments)?)
    })
}

/// Also checks it.
#[pyfunction]
pub fn recipe_size(recipe: &Object<'_>) -> PyResult<Option<(u32, u32)>> {
    read(recipe)?.size().map_err(exception)
}
