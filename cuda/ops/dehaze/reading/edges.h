/* The fine edges of a picture, and how they compare with those that a view usually has. */
#pragma once

#include "ops/dehaze/reading/history.h"

G_BEGIN_DECLS

#define CF_EDGE_BLOCKS_ACROSS 8
#define CF_EDGE_BLOCKS (CF_EDGE_BLOCKS_ACROSS * CF_EDGE_BLOCKS_ACROSS)
#define CF_EDGE_PIXELS (CF_HISTORY_SIZE * CF_HISTORY_SIZE)

/* Of one picture, or the mean of many. Edges have signs, so those that come and go, as those of
 * clouds and traffic do, cancel in the mean. Their energy does not. */
typedef struct {
  float edges[CF_EDGE_PIXELS];
  float energy[CF_EDGE_BLOCKS]; /* the mean square of the edges in each block */
} CfEdges;

/* All from 0 to 1, except that a correlation may be negative. */
typedef struct {
  float correlation; /* whether the picture has the lasting edges, however faintly */
  float lost;        /* the share of them that it lacks */
  float lasting;     /* the share of the view's edges that last, which is small if it moves */
} CfEdgeComparison;

/* They do not depend on the exposure. */
void cf_edges_find (CfEdges *edges, const CfHistoryPicture picture);
/* @veil is the haze that the view always shows. */
CfEdgeComparison cf_edges_compare (const CfEdges *now, const CfEdges *usual, float veil);
void cf_edges_mix (CfEdges *usual, const CfEdges *now, float share);

G_END_DECLS
