/* The layouts that the converter's kernels are built for. */
#pragma once

#include "image/tile.cuh"

template <typename Sample, int Planes, int YShift>
using Yuv = typename CfTile<CF_MODEL_YUV, Sample, Planes, 3, 1, YShift>::Aligned;
template <int Planes, int Components>
using Rgb = typename CfTile<CF_MODEL_RGB, uint8_t, Planes, Components, 0, 0>::Aligned;

using Nv12 = Yuv<uint8_t, 2, 1>;
using I420 = Yuv<uint8_t, 3, 1>;
using Y42b = Yuv<uint8_t, 3, 0>;
using Yuy2 = Yuv<uint8_t, 1, 0>;
using P010 = Yuv<uint16_t, 2, 1>;
using WideI420 = Yuv<uint16_t, 3, 1>;
using WideI422 = Yuv<uint16_t, 3, 0>;
using Rgb24 = Rgb<1, 3>;
using Rgb32 = Rgb<1, 4>;
using Rgb64 = CfTile<CF_MODEL_RGB, uint16_t, 1, 4, 0, 0>::Aligned;
using RgbPlanes = Rgb<3, 3>;
