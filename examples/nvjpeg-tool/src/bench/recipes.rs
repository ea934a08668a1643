//! The tensors that `bench tensor` makes of each batch.

use std::ops::RangeInclusive;

use nvjpeg::{Erasing, Filter, Policy, RandomCrop, Recipe, TensorOptions};

use crate::arguments::RecipeChoice;

const MEAN: [f32; 3] = [0.485, 0.456, 0.406];
const DEVIATION: [f32; 3] = [0.229, 0.224, 0.225];

fn square(side: u32) -> TensorOptions {
    TensorOptions::new(side, side).normalize(MEAN, DEVIATION)
}

fn crop_and_mirror(side: u32, area: RangeInclusive<f64>, filter: Filter) -> Recipe {
    let crop = RandomCrop::new().area(area);
    Recipe::new()
        .random_resized_crop(crop, side, side, filter)
        .sometimes(0.5, Recipe::new().mirror())
}

fn imagenet() -> TensorOptions {
    let policy = Policy::trivial_augment_wide().filter(Filter::Bilinear);
    let recipe = crop_and_mirror(224, 0.08..=1.0, Filter::Bilinear).policy(policy);
    square(224).recipe(recipe).erase(Erasing::new(0.1), [0.0; 3], [0.0; 3])
}

/// With the probabilities of blurring and of solarizing.
fn dino_view(
    side: u32,
    area: RangeInclusive<f64>,
    blurring: f64,
    solarizing: f64,
) -> TensorOptions {
    let jitter = Recipe::new().color_jitter(0.6..=1.4, 0.6..=1.4, 0.8..=1.2, -0.1..=0.1);
    let recipe = crop_and_mirror(side, area, Filter::Bicubic)
        .sometimes(0.8, jitter)
        .sometimes(0.2, Recipe::new().gray())
        .sometimes(blurring, Recipe::new().blur(9, 9, 0.1..=2.0))
        .sometimes(solarizing, Recipe::new().solarize(128.0));
    square(side).recipe(recipe)
}

pub fn views(recipe: Option<RecipeChoice>) -> Vec<TensorOptions> {
    match recipe {
        None => vec![square(224)],
        Some(RecipeChoice::Imagenet) => vec![imagenet()],
        Some(RecipeChoice::Dino) => {
            let mut views =
                vec![dino_view(224, 0.32..=1.0, 1.0, 0.0), dino_view(224, 0.32..=1.0, 0.1, 0.2)];
            views.resize(10, dino_view(96, 0.05..=0.32, 0.5, 0.0));
            views
        }
    }
}
