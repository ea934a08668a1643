// A decoder of sequential and lossless scans, for whole batches.
//
// A scan, without its stuffing, is cut into pieces of equal length, one for each thread. A thread
// does not know in which state its piece begins, so it guesses. Huffman codes fall back into step
// by themselves, so the state in which it leaves the piece is usually right all the same. Pieces
// are decoded again until each one begins as its predecessor ends. Then each block gets a thread,
// whose coefficients never reach device memory.
//
//   tabulate     makes the tables, and clears the memory for the blocks;
//   synchronize  finds the states within each chunk of pieces, in shared memory;
//   stitch       finds them between chunks and through flat areas, and numbers the blocks;
//   locate       decodes once more, notes where each block starts, and checks everything;
//   integrate    turns the pieces' DC differences into running sums, and reports the faults;
//   transform    decodes each block and does its inverse DCT, with libjpeg's arithmetic;
//   predict      takes the place of those two in a lossless scan.

#include "locate.cuh"
#include "predict.cuh"
#include "transform.cuh"
