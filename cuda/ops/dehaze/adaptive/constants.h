/* All that is set by hand in the adaptive method. The other numbers in this folder are sizes, or
 * belong to the formulas of training/, and change only with the weights. */
#pragma once

/* Borders. Colours this close are one, in spite of noise and compression. */
#define CF_SAME_COLOR 0.035f
/* A bar or a surround ends in a step of this height, which fog seldom has. */
#define CF_EDGE_STEP 0.05f
/* A bar is flatter than any sky. */
#define CF_BAR_FLATNESS 0.01f
/* Compression disturbs a bar up to this many pixels from its edge. */
#define CF_RINGING 9
/* Of a line's 24 samples, so many make it a bar's. The rest may be a caption. */
#define CF_MOST_OF_A_LINE 14

/* The temporal filter. A node or a zone has changed if its luma has, by this share of the picture's
 * mean. Light flickers by less. */
#define CF_CHANGE 0.025f
/* It must also change by more than sensor noise of this standard deviation explains. */
#define CF_NOISE 0.02f
/* Seconds for which a node goes on following the network after a change. The network sees some way
 * around a node, so what has just left it would leave a trail. */
#define CF_SETTLING 0.5f
/* While something passes, the rest of the view stands still for up to so many time constants. */
#define CF_LONGEST_HOLD 2.0f
/* Log odds beyond this would only delay a change of mind. */
#define CF_SUREST 4.0f
/* The view moves if this share of the nodes does. A truck's share stays under two thirds of it. */
#define CF_MOVING_VIEW 0.55f
/* To keep a moving view's brightness steady, the haze that is removed may change by this share. */
#define CF_STEADYING 0.6f
