use std::sync::Arc;

use cuda_stream::DeviceBuffer;

use super::coloring::Carrier;
use super::decoded::Marks;
use super::gather::Gather;
use super::tensor_memory::{Lent, Storage, TensorMemory};
use super::{Decode, Decoded, Job, Reply, Start, Started, TensorOptions};
use crate::request::{Interest, Method, Place, Placement, View};
use crate::schedule::{Footprint, Plan, Planned, Planner, Unplanned};
use crate::{Engine, Error, ImageViewMut, Result, SampleType};

pub(crate) trait Typed: bytemuck::Pod + Send + Sync {
    const TYPE: SampleType;
}

/// What a tensor can hold: `u8`, `u16`, `f32` or, with the `half-2` feature, `f16` and `bf16`.
///
/// Integers are the samples as they are. A file of more than 8 bits needs `u16` or floats.
#[expect(private_bounds, reason = "it seals the trait")]
pub trait Element: Typed {}

macro_rules! elements {
    ($($type:ty => $variant:ident),*) => {$(
        impl Element for $type {}

        impl Typed for $type {
            const TYPE: SampleType = SampleType::$variant;
        }
    )*};
}

elements!(u8 => U8, u16 => U16, f32 => F32);
#[cfg(feature = "half-2")]
elements!(half::f16 => F16, half::bf16 => Bf16);

/// How one picture came into a [`Tensor`].
#[derive(Clone, Debug)]
pub struct Member {
    method: Method,
    marks: Marks,
    placement: Placement,
}

impl Member {
    fn new(decoded: &Decoded<()>, view: &View<'_>) -> Self {
        Self { method: decoded.method, marks: decoded.marks, placement: view.placement }
    }

    /// The engine that decoded it.
    pub fn engine(&self) -> Engine {
        self.method.engine
    }

    /// Whether its entropy decoding ran on the GPU; see [`Decoded::entropy_on_gpu`].
    pub fn entropy_on_gpu(&self) -> bool {
        self.method.entropy_on_gpu
    }

    /// Whether its file was cut off; see [`Decode::allow_truncated`].
    pub fn is_truncated(&self) -> bool {
        self.marks.flaws.is_truncated
    }

    /// Whether its file was damaged; see [`Decode::allow_damaged`].
    pub fn is_damaged(&self) -> bool {
        self.marks.flaws.is_damaged
    }

    /// Whether its file's ICC profile could not be used; see [`Decoded::is_profile_ignored`].
    pub fn is_profile_ignored(&self) -> bool {
        self.marks.is_profile_ignored
    }

    /// Whether its colours rest on a guess; see [`Decoded::is_color_space_guessed`].
    pub fn is_color_space_guessed(&self) -> bool {
        self.marks.is_guess
    }

    /// Across and down: `tensor = scale * picture + offset`, between the edges of pixels in the
    /// tensor and in the whole upright picture. Mirroring makes the first scale negative, and flipping the
    /// second. After a quarter [turn](Decode::rotate), each takes the picture's other coordinate.
    pub fn scale(&self) -> [f64; 2] {
        self.placement.scale
    }

    /// See [`scale`](Self::scale).
    pub fn offset(&self) -> [f64; 2] {
        self.placement.offset
    }

    /// The point of the whole upright picture that lies at `x`, `y` in the tensor.
    pub fn to_picture(&self, x: f64, y: f64) -> (f64, f64) {
        let across = (x - self.placement.offset[0]) / self.placement.scale[0];
        let down = (y - self.placement.offset[1]) / self.placement.scale[1];
        if self.placement.swaps_axes { (down, across) } else { (across, down) }
    }
}

/// Pictures of one size in one contiguous piece of memory.
#[derive(Debug)]
pub struct Tensor<M> {
    data: M,
    shape: [usize; 4],
    members: Vec<Result<Member>>,
}

impl<M> Tensor<M> {
    /// The lengths of the axes, in the order of the [`TensorLayout`](crate::TensorLayout).
    pub fn shape(&self) -> [usize; 4] {
        self.shape
    }

    /// Each picture's outcome, in order. The elements of a failed one are zeros.
    pub fn members(&self) -> &[Result<Member>] {
        &self.members
    }

    /// The tensor, if every picture is in it.
    ///
    /// # Errors
    ///
    /// That of the first picture that failed.
    pub fn require_all(self) -> Result<Self> {
        match self
            .members
            .iter()
            .enumerate()
            .find_map(|(index, member)| Some((index, member.as_ref().err()?)))
        {
            Some((index, error)) => Err(error.clone().context(format_args!("picture {index}"))),
            None => Ok(self),
        }
    }

    /// The memory. The caller's own may be longer than the tensor, and the rest is then untouched.
    pub fn data(&self) -> &M {
        &self.data
    }

    /// The memory alone.
    pub fn into_data(self) -> M {
        self.data
    }
}

#[cfg(feature = "ndarray-017")]
impl<T> From<Tensor<Vec<T>>> for ndarray::Array4<T> {
    fn from(Tensor { mut data, shape, .. }: Tensor<Vec<T>>) -> Self {
        data.truncate(shape.iter().product());
        Self::from_shape_vec(shape, data).expect("a tensor's memory holds its shape")
    }
}

/// A [`Job`] that decodes JPEGs of any sizes into one [`Tensor`], in memory of the type `M`.
///
/// Each [`Decode`] brings its own crop, turn and mirroring, and must set no format or size: those are the
/// tensor's. A picture that fails leaves zeros and does not fail the job, so look at
/// [`Tensor::members`] or call [`Tensor::require_all`].
///
/// Tensors that run together share the GPU's batches. So for pictures that keep sizes of their own, as
/// Qwen-VL's do, make a tensor of each, and run them in one [`batch`](crate::Codec::batch) or
/// [`tensors_on`](crate::Codec::tensors_on).
///
/// A data loader, whose labels travel as the pipeline's tags:
///
/// ```
/// use nvjpeg::{Codec, Decode, Resize, TensorOptions, ToTensor};
///
/// # fn train(codec: &Codec, batches: Vec<(Vec<u32>, Vec<std::path::PathBuf>)>) -> nvjpeg::Result<()> {
/// let options = TensorOptions::new(224, 224)
///     .resize(Resize::ShorterSide(256))
///     .normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]);
/// let jobs = batches.into_iter().map(move |(labels, paths)| {
///     let pictures = paths.into_iter().map(Decode::from_file);
///     (labels, ToTensor::on_device::<f32>(pictures, &options))
/// });
/// for (labels, tensor) in codec.pipeline(jobs)? {
///     let tensor = tensor?.require_all()?;
///     println!("{:?} for {} labels", tensor.shape(), labels.len());
/// }
/// # Ok(()) }
/// ```
#[derive(Debug)]
#[must_use = "a job does nothing until a `Codec` runs it"]
pub struct ToTensor<'a, M> {
    pictures: Vec<Result<Decode<'a>>>,
    options: TensorOptions,
    memory: Option<M>,
}

/// A picture of a tensor: a [`Decode`], or a `Result` of one whose error is then the member's.
#[derive(Debug)]
pub struct TensorInput<'a>(Result<Decode<'a>>);

impl<'a> From<Decode<'a>> for TensorInput<'a> {
    fn from(decode: Decode<'a>) -> Self {
        Self(Ok(decode))
    }
}

impl<'a, E: Into<Error>> From<Result<Decode<'a>, E>> for TensorInput<'a> {
    fn from(decode: Result<Decode<'a>, E>) -> Self {
        Self(decode.map_err(Into::into))
    }
}

impl<'a> ToTensor<'a, ()> {
    fn with<M>(
        pictures: impl IntoIterator<Item: Into<TensorInput<'a>>>,
        options: &TensorOptions,
        memory: Option<M>,
    ) -> ToTensor<'a, M> {
        ToTensor {
            pictures: pictures.into_iter().map(|picture| picture.into().0).collect(),
            options: options.clone(),
            memory,
        }
    }

    /// Into pooled device memory. Without a GPU, the job fails.
    pub fn on_device<T: Element>(
        pictures: impl IntoIterator<Item: Into<TensorInput<'a>>>,
        options: &TensorOptions,
    ) -> ToTensor<'a, DeviceBuffer<T>> {
        Self::with(pictures, options, None)
    }

    /// Into a new vector.
    pub fn on_host<T: Element>(
        pictures: impl IntoIterator<Item: Into<TensorInput<'a>>>,
        options: &TensorOptions,
    ) -> ToTensor<'a, Vec<T>> {
        Self::with(pictures, options, None)
    }

    /// Into the start of `memory`: a `Vec`, a `&mut` slice, a [`DeviceBuffer`] or a
    /// [`DeviceSliceMut`](cuda_stream::DeviceSliceMut). It may be longer than needed, as for a short last batch.
    pub fn in_memory<M>(
        pictures: impl IntoIterator<Item: Into<TensorInput<'a>>>,
        options: &TensorOptions,
        memory: M,
    ) -> ToTensor<'a, M> {
        Self::with(pictures, options, Some(memory))
    }
}

/// Plans one picture for its slot in the tensor.
fn view_in<'a>(
    mut slot: ImageViewMut<'a>,
    decode: &Decode<'_>,
    options: &TensorOptions,
) -> Result<View<'a>> {
    if decode.format.is_some() || decode.framing.has_a_size() {
        return Err(Error::invalid(
            "a tensor's picture cannot have its own format or size; set the `TensorOptions`",
        ));
    }
    let view =
        decode.view(&options.frame(decode.framing), Some(slot.layout_mut()), Carrier::Tensor)?;
    let tone = options.tone(view.layout.precision());
    Ok(View { tone, place: Place::Borrowed(slot), ..view })
}

impl<'a, M: TensorMemory + 'a> Job for ToTensor<'a, M> {
    type Output = Tensor<M>;
}

impl<'a, M: TensorMemory + 'a> Start<Tensor<M>> for ToTensor<'a, M> {
    fn input_bytes(&self) -> u64 {
        self.pictures.iter().flatten().map(Decode::input_bytes).sum()
    }

    fn pictures(&self) -> usize {
        self.pictures.len()
    }

    /// Its named files are read one by one, within the codec's account.
    fn footprint(&self, _: bool) -> Footprint {
        let slot =
            self.options.slot(<M as Storage>::Element::TYPE).map_or(0, |slot| slot.byte_len());
        let given = self
            .memory
            .as_ref()
            .map(|memory| memory.elements() * size_of::<<M as Storage>::Element>());
        // One that is larger than any machine's memory fails as it starts.
        let bytes = (given.unwrap_or(slot.saturating_mul(self.pictures.len())) as u64).min(1 << 48);
        let own = if M::IS_ON_HOST {
            Footprint { host: bytes, device: 0 }
        } else {
            Footprint { host: 0, device: bytes }
        };
        self.pictures
            .iter()
            .flatten()
            .map(Decode::input_footprint)
            .fold(own, |sum, input| sum + input)
    }

    fn start(self, planner: &Arc<Planner>, reply: Reply<Tensor<M>>, next: Started<'_>) {
        let Self { pictures, options, memory, .. } = self;
        let count = pictures.len();
        let lent = options
            .slot(<M as Storage>::Element::TYPE)
            .and_then(|slot| Lent::new(memory, slot, count, planner));
        let lent = match lent {
            Ok(lent) => Arc::new(lent),
            Err(error) => return reply.send(Err(error)),
        };
        let interest = reply.interest();
        let shape = options.shape(count);
        let later = planner.clone();
        let memory = lent.clone();
        let members = Gather::new(count, move |members: Vec<Result<Member>>| {
            let failed = members
                .iter()
                .enumerate()
                .filter_map(|(index, member)| member.is_err().then_some(index));
            let data = Lent::finish(memory, failed, &later);
            reply.send(data.map(|data| Tensor { data, shape, members }));
        });
        let tensor = Arc::new(Unfilled { lent, options, interest, members });
        next.collect(|next| {
            for (index, picture) in pictures.into_iter().enumerate() {
                match picture {
                    Ok(decode) => next
                        .pictures
                        .push(Picture { decode, index, tensor: tensor.clone() }.into_unplanned()),
                    Err(error) => tensor.members.clone().put(index, Err(error)),
                }
            }
        });
    }
}

/// A tensor, while some of its pictures have not been planned.
struct Unfilled<'a, M> {
    /// Before `members`, so that the memory has one owner when the last member is in.
    lent: Arc<Lent<M>>,
    options: TensorOptions,
    interest: Interest,
    members: Gather<'a, Result<Member>>,
}

/// Each is read and planned by itself, so that a tensor needs only a few of its files at a time.
struct Picture<'a, M> {
    decode: Decode<'a>,
    index: usize,
    tensor: Arc<Unfilled<'a, M>>,
}

impl<'a, M: TensorMemory + 'a> Picture<'a, M> {
    fn into_unplanned(self) -> Box<Unplanned<'a>> {
        let file = self.decode.unread_file().cloned();
        let input_bytes = self.decode.input_bytes();
        let index = self.index;
        let interest = self.tensor.interest.clone();
        let mut unplanned = Unplanned::new(Box::new(self), interest);
        unplanned.file = file;
        unplanned.input_bytes = input_bytes;
        unplanned.ticket.member = index;
        unplanned
    }
}

impl<'a, M: TensorMemory + 'a> Plan<'a> for Picture<'a, M> {
    fn plan(self: Box<Self>, planner: &Arc<Planner>, next: &mut Planned<'a>) {
        let Self { mut decode, index, tensor } = *self;
        decode.background.get_or_insert(tensor.options.background);
        let members = tensor.members.clone();
        #[allow(unsafe_code)]
        // SAFETY: each index is used once, and the view goes into a task that holds `members`, which keeps
        // the memory until the last task has let go of its view.
        let slot = unsafe { tensor.lent.view(index) };
        let views = slot.and_then(|slot| Ok(vec![view_in(slot, &decode, &tensor.options)?]));
        let then = move |views: Vec<View<'a>>, decoded: Result<Decoded<()>>, _: &mut _| {
            let member = decoded.map(|decoded| Member::new(&decoded, &views[0]));
            drop(views);
            members.put(index, member);
        };
        decode.start_with(planner, views, tensor.interest.clone(), next, then);
    }
}
