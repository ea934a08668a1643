/// The sRGB colours on a grid over a file's own: red, green and blue, or four inverted inks.
pub(crate) struct ColorTable {
    pub inputs: usize,
    /// Red, green, blue and a spare byte. The last input changes fastest.
    pub nodes: Vec<[u8; 4]>,
}

impl ColorTable {
    /// The levels from one node to the next, which divide 255. Either grid has about 120,000 nodes.
    pub const fn spacing(inputs: usize) -> u32 {
        if inputs == 3 { 5 } else { 15 }
    }

    /// Interpolates within the simplex of nodes around `color`. `INPUTS` must be the table's.
    pub fn look_up<const INPUTS: usize>(&self, color: [u8; INPUTS]) -> [u8; 3] {
        let spacing = Self::spacing(INPUTS);
        let side = 255 / spacing + 1;
        let mut index = 0;
        let mut stride = 1;
        let mut moves = [(0, 0); INPUTS];
        for (level, step) in color.into_iter().map(u32::from).zip(&mut moves).rev() {
            let node = (level / spacing).min(side - 2);
            index += node * stride;
            *step = (level - node * spacing, stride);
            stride *= side;
        }
        moves.sort_unstable_by(|a, b| b.cmp(a));

        let mut sums = [spacing / 2; 3];
        let mut left = spacing;
        for (fraction, stride) in moves.into_iter().chain([(0, 0)]) {
            for (sum, value) in sums.iter_mut().zip(self.nodes[index as usize]) {
                *sum += (left - fraction) * u32::from(value);
            }
            left = fraction;
            index += stride;
        }
        sums.map(|sum| (sum / spacing) as u8)
    }
}
