/* The C library for Python, nearly call for call, and the layouts of arrays by way of DLPack. */
#include <cudafilters/cudafilters.h>
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <memory>
#include <stdexcept>

namespace nb = nanobind;

namespace
{

[[noreturn]] void
raise (int status)
{
  if (status == CF_STATUS_INPUT)
    throw nb::value_error (cf_error_message ());
  if (status == CF_STATUS_MEMORY) {
    nb::gil_scoped_acquire lock;

    PyErr_SetString (PyExc_MemoryError, cf_error_message ());
    throw nb::python_error ();
  }
  throw std::runtime_error (cf_error_message ());
}

int
check (int status)
{
  if (status < 0)
    raise (status);
  return status;
}

/* Pictures and tensors are described once for each layout, with offsets in place of addresses. */
using Addresses = std::array<uintptr_t, 2>;
/* A stream, or none for memory of the host. */
using Stream = std::optional<uintptr_t>;

void *
pointer (uintptr_t address)
{
  return reinterpret_cast<void *> (address); /* NOLINT(performance-no-int-to-ptr) */
}

/* The first address is that of the first plane, and the second that of all others. */
CfPicture
locate (CfPicture picture, Addresses addresses, Stream stream)
{
  for (int p = 0; p < 3; p++)
    picture.data[p] = pointer ((uintptr_t) picture.data[p] + addresses[p > 0]);
  picture.is_on_device = stream.has_value ();
  picture.stream = pointer (stream.value_or (0));
  return picture;
}

CfTensor
locate (CfTensor tensor, uintptr_t address, Stream stream)
{
  tensor.data = pointer (address);
  tensor.is_on_device = stream.has_value ();
  tensor.stream = pointer (stream.value_or (0));
  return tensor;
}

CfPicture
make_picture (int format, int width, int height, std::array<intptr_t, 3> offsets,
    std::array<size_t, 3> strides, std::array<int, 5> color)
{
  CfPicture picture = { (CfPixelFormat) format, width, height };

  for (int p = 0; p < 3; p++) {
    picture.data[p] = pointer (offsets[p]);
    picture.stride[p] = strides[p];
  }
  picture.color = { color[0], color[1], color[2], (CfColorRange) color[3],
    (CfChromaSite) color[4] };
  return picture;
}

CfTensor
make_tensor (int type, std::array<int, 4> shape, std::array<ptrdiff_t, 4> strides)
{
  CfTensor tensor = { (CfSampleType) type };

  std::copy (shape.begin (), shape.end (), tensor.shape);
  std::copy (strides.begin (), strides.end (), tensor.stride);
  return tensor;
}

/* 0 if the library has none like it. */
int
find_sample_type (nb::dlpack::dtype type)
{
  if (type.code == (uint8_t) nb::dlpack::dtype_code::UInt)
    return type.bits == 8 ? CF_SAMPLE_UINT8 : type.bits == 16 ? CF_SAMPLE_UINT16 : 0;
  if (type.code == (uint8_t) nb::dlpack::dtype_code::Float)
    return type.bits == 16 ? CF_SAMPLE_FLOAT16
        : type.bits == 32  ? CF_SAMPLE_FLOAT32
        : type.bits == 64  ? CF_SAMPLE_FLOAT64
                           : 0;
  return 0;
}

nb::tuple
inspect (const nb::ndarray<nb::ro> &array)
{
  nb::list shape, strides;

  for (size_t i = 0; i < array.ndim (); i++) {
    shape.append (array.shape (i));
    strides.append (array.stride (i) * (int64_t) array.itemsize ());
  }
  return nb::make_tuple ((uintptr_t) array.data (),
      nb::make_tuple (find_sample_type (array.dtype ()), nb::tuple (shape), nb::tuple (strides)));
}

nb::list
describe_settings (const char *kind)
{
  nb::list rows;

  for (int i = 0; const CfSettingInfo *info = cf_describe_setting (kind, i); i++) {
    nb::list choices;

    for (const CfChoice *choice = info->choices; choice && choice->name; choice++)
      choices.append (choice->name);
    rows.append (
        nb::make_tuple (info->name, (int) info->type, info->initial, choices, info->description));
  }
  return rows;
}

class Filter
{
  std::unique_ptr<CfFilter, void (*) (CfFilter *)> filter{ nullptr, cf_filter_close };

public:
  Filter (const char *kind, const std::vector<std::string> &context_settings)
  {
    std::vector<const char *> texts (context_settings.size () + 1);

    for (size_t i = 0; i < context_settings.size (); i++)
      texts[i] = context_settings[i].c_str ();

    CfContext *context = cf_context_open (texts.data (), nullptr);
    filter.reset (context ? cf_filter_open (context, kind) : nullptr);
    cf_context_close (context);
    if (!filter)
      raise (CF_STATUS_UNAVAILABLE);
  }

  operator CfFilter * () const
  {
    return filter.get ();
  }
};

void
process (Filter &filter, const CfPicture &src, Addresses from, const CfPicture &dst, Addresses to,
    Stream stream, int64_t time)
{
  CfPicture input = locate (src, from, stream), output = locate (dst, to, stream);

  check (cf_filter_process (filter, &input, &output, time));
}

void
to_tensor (Filter &filter, const std::vector<std::pair<CfPicture, Addresses>> &frames,
    const CfTensor &tensor, uintptr_t address, Stream stream,
    const nb::ndarray<double, nb::shape<-1, 2, 3>, nb::c_contig, nb::device::cpu> &matrices)
{
  CfTensor output = locate (tensor, address, stream);
  std::vector<CfPicture> pictures;

  if (frames.size () != (size_t) tensor.shape[0] || frames.size () != matrices.shape (0))
    throw nb::value_error ("The counts of frames differ");
  pictures.reserve (frames.size ());
  for (const auto &[picture, addresses] : frames)
    pictures.push_back (locate (picture, addresses, stream));
  check (cf_filter_to_tensor (filter, pictures.data (), &output, matrices.data ()));
}

void
copy_tensor (Filter &filter, const CfTensor &src, uintptr_t from, const CfTensor &dst, uintptr_t to,
    Stream stream)
{
  CfTensor input = locate (src, from, stream), output = locate (dst, to, stream);

  check (cf_filter_copy_tensor (filter, &input, &output));
}

std::vector<double>
get (Filter &filter, const char *name)
{
  std::vector<double> numbers (check (cf_filter_get (filter, name, nullptr, 0)));

  check (cf_filter_get (filter, name, numbers.data (), (int) numbers.size ()));
  return numbers;
}

std::pair<int, int>
find_output_size (Filter &filter, int format, int width, int height)
{
  CfPicture src = { (CfPixelFormat) format, width, height }, dst;

  check (cf_filter_describe_output (filter, &src, &dst));
  return { dst.width, dst.height };
}

} /* namespace */

NB_MODULE (_native, module) /* NOLINT(performance-unnecessary-value-param) */
{
  using Unlocked = nb::call_guard<nb::gil_scoped_release>;
  const std::pair<const char *, int> formats[] = { { "GRAY8", CF_FORMAT_GRAY8 },
    { "GRAY16", CF_FORMAT_GRAY16_LE }, { "RGB", CF_FORMAT_RGB }, { "BGR", CF_FORMAT_BGR },
    { "RGBA", CF_FORMAT_RGBA }, { "BGRA", CF_FORMAT_BGRA }, { "RGBA64", CF_FORMAT_RGBA64_LE },
    { "RGBP", CF_FORMAT_RGBP }, { "BGRP", CF_FORMAT_BGRP }, { "NV12", CF_FORMAT_NV12 },
    { "P010", CF_FORMAT_P010_10LE } };
  nb::dict by_name;

  /* Filters that threads keep for their next call may outlive the module. */
  nb::set_leak_warnings (false);
  for (const auto &[name, format] : formats)
    by_name[name] = format;
  module.attr ("FORMATS") = by_name;
  module.attr ("VERSION") = cf_version ();

  const nb::class_<CfPicture> picture (module, "Picture");
  const nb::class_<CfTensor> tensor (module, "Tensor");
  module.def ("picture", make_picture).def ("tensor", make_tensor);
  module.def ("inspect", inspect, nb::arg ().noconvert ())
      .def ("describe_settings", describe_settings);

  nb::class_<Filter> (module, "Filter")
      .def (nb::init<const char *, const std::vector<std::string> &> (), Unlocked ())
      .def ("set_text",
          [] (Filter &filter, const char *name, const char *text) {
            check (cf_filter_set (filter, name, text));
          })
      .def ("set_numbers",
          [] (Filter &filter, const char *name, const std::vector<double> &numbers) {
            check (cf_filter_set_numbers (filter, name, numbers.data (), (int) numbers.size ()));
          })
      .def ("get", get, Unlocked ())
      .def ("output_size", find_output_size)
      .def ("process", process, Unlocked ())
      .def ("to_tensor", to_tensor, Unlocked ())
      .def ("copy_tensor", copy_tensor, Unlocked ())
      .def ("flush", [] (Filter &filter) { cf_filter_flush (filter); })
      .def ("take_warning", [] (Filter &filter) {
        const char *text = cf_filter_take_warning (filter);
        return nb::str (text ? text : "");
      });
}
