//! The keywords that act together, of which a call may give some and a picture others.

use nvjpeg::{Decode, RandomCrop};
use pyo3::prelude::*;
use pyo3::types::PyBool;

use crate::errors::invalid;
use crate::keywords::{Keywords, convert, set_if};

/// Far apart for each picture of a call, so that calls with consecutive seeds share no crops.
const SEED_STEP: u64 = 0x9E37_79B9_7F4A_7C15;

#[derive(Clone, Copy, Default)]
pub struct Sizing {
    fit: Option<[u32; 2]>,
    fit_width: Option<u32>,
    fit_height: Option<u32>,
    cover: Option<[u32; 2]>,
    resize: Option<[u32; 2]>,
    /// That of a recipe.
    pub recipe_seed: Option<u64>,
    seed: Option<u64>,
    area: Option<[f64; 2]>,
    aspect: Option<[f64; 2]>,
}

impl Sizing {
    pub fn take(keywords: &Keywords<'_>) -> PyResult<Self> {
        let seed = keywords.take::<Bound<'_, PyAny>>("random_crop")?;
        if seed.as_ref().is_some_and(PyAnyMethods::is_instance_of::<PyBool>) {
            return Err(invalid("random_crop takes a seed"));
        }
        let sizing = Self {
            fit: keywords.take("fit")?,
            fit_width: keywords.take("fit_width")?,
            fit_height: keywords.take("fit_height")?,
            cover: keywords.take("cover")?,
            resize: keywords.take("resize")?,
            seed: seed.map(|seed| convert("random_crop", &seed)).transpose()?,
            recipe_seed: keywords.take("seed")?,
            area: keywords.take("area")?,
            aspect: keywords.take("aspect")?,
        };
        sizing.check().map(|()| sizing)
    }

    fn check(&self) -> PyResult<()> {
        let given = [
            self.fit.map(|_| "fit"),
            self.fit_width.map(|_| "fit_width").or(self.fit_height.map(|_| "fit_height")),
            self.cover.map(|_| "cover"),
            self.resize.map(|_| "resize"),
        ];
        let mut names = given.into_iter().flatten();
        match names.next().zip(names.next()) {
            Some((first, second)) => {
                Err(invalid(format!("{first} and {second} exclude each other")))
            }
            None => Ok(()),
        }
    }

    /// That of the call's picture number `index`, whose `own` keywords replace those of their names.
    pub fn for_picture(self, index: u64, own: Self) -> Self {
        let apart = |seed: u64| seed.wrapping_add(index.wrapping_mul(SEED_STEP));
        Self {
            fit: own.fit.or(self.fit),
            fit_width: own.fit_width.or(self.fit_width),
            fit_height: own.fit_height.or(self.fit_height),
            cover: own.cover.or(self.cover),
            resize: own.resize.or(self.resize),
            recipe_seed: own.recipe_seed.or(self.recipe_seed.map(apart)),
            seed: own.seed.or(self.seed.map(apart)),
            area: own.area.or(self.area),
            aspect: own.aspect.or(self.aspect),
        }
    }

    pub fn apply(self, mut picture: Decode<'static>) -> PyResult<Decode<'static>> {
        self.check()?;
        picture = set_if(picture, self.recipe_seed, Decode::seed);
        picture = set_if(picture, self.fit, |own, [width, height]| own.fit(width, height));
        picture = set_if(picture, self.fit_width, Decode::fit_width);
        picture = set_if(picture, self.fit_height, Decode::fit_height);
        picture = set_if(picture, self.cover, |own, [width, height]| own.cover(width, height));
        picture = set_if(picture, self.resize, |own, [width, height]| own.resize(width, height));
        if self.seed.is_none() && self.area.or(self.aspect).is_some() {
            return Err(invalid("area and aspect must be given together with random_crop"));
        }
        let crop =
            set_if(RandomCrop::new(), self.area, |crop, [least, most]| crop.area(least..=most));
        let crop = set_if(crop, self.aspect, |crop, [least, most]| crop.aspect(least..=most));
        Ok(set_if(picture, self.seed, |own, seed| own.random_crop(crop, seed)))
    }
}
