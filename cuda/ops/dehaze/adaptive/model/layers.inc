/* The network's layers. Made by training/export.py. */
{ .kind = CF_LAYER_CONV, .kernel = 3, .stride = 2, .size = 32, .inputs = 8, .hidden = 0, .outputs = 32, .relu = true, .source = 0, .coarse = -1, .context = -1, .weights = 0 },
{ .kind = CF_LAYER_CONV, .kernel = 3, .stride = 2, .size = 16, .inputs = 32, .hidden = 0, .outputs = 32, .relu = true, .source = 1, .coarse = -1, .context = -1, .weights = 4640 },
{ .kind = CF_LAYER_CONV, .kernel = 3, .stride = 2, .size = 8, .inputs = 32, .hidden = 0, .outputs = 64, .relu = true, .source = 2, .coarse = -1, .context = -1, .weights = 13888 },
{ .kind = CF_LAYER_CONV, .kernel = 3, .stride = 1, .size = 8, .inputs = 64, .hidden = 0, .outputs = 64, .relu = true, .source = 3, .coarse = -1, .context = -1, .weights = 32384 },
{ .kind = CF_LAYER_GLOBAL, .kernel = 1, .stride = 1, .size = 1, .inputs = 132, .hidden = 128, .outputs = 96, .relu = false, .source = 4, .coarse = -1, .context = -1, .weights = 69312 },
{ .kind = CF_LAYER_CONV, .kernel = 3, .stride = 1, .size = 16, .inputs = 32, .hidden = 0, .outputs = 32, .relu = true, .source = 2, .coarse = 4, .context = 16, .weights = 98720 },
{ .kind = CF_LAYER_CONV, .kernel = 1, .stride = 1, .size = 32, .inputs = 32, .hidden = 0, .outputs = 48, .relu = true, .source = 1, .coarse = 6, .context = 48, .weights = 107968 },
{ .kind = CF_LAYER_CONV, .kernel = 1, .stride = 1, .size = 32, .inputs = 48, .hidden = 0, .outputs = 24, .relu = false, .source = 7, .coarse = -1, .context = -1, .weights = 109552 },
