/* In C++ because gexiv2, the C binding, can neither write a colour profile nor work in memory. */

#include "media/metadata.h"

#include <exiv2/exiv2.hpp>
#include <mutex>
#include <set>

#include "failure.h"

const gboolean metadata_is_built = TRUE;

namespace
{

/* The XMP toolkit is not safe on several threads. */
std::mutex lock;

auto
read_photo (const void *bytes, gsize size)
{
  Exiv2::LogMsg::setLevel (Exiv2::LogMsg::mute);

  auto image = Exiv2::ImageFactory::open (static_cast<const Exiv2::byte *> (bytes), size);

  image->readMetadata ();
  return image;
}

/* 0 if it is absent. */
int
number (const Exiv2::ExifData &exif, const char *key)
{
  auto entry = exif.findKey (Exiv2::ExifKey (key));

  return entry == exif.end () || entry->count () == 0 ? 0 : static_cast<int> (entry->toFloat ());
}

/* Whether the entry says how the original's pixels are stored, or belongs to a hazy preview. */
bool
describes_storage (const Exiv2::Exifdatum &entry)
{
  static const std::set<std::string> tags = { "NewSubfileType", "ImageWidth", "ImageLength",
    "BitsPerSample", "Compression", "PhotometricInterpretation", "FillOrder", "StripOffsets",
    "SamplesPerPixel", "RowsPerStrip", "StripByteCounts", "PlanarConfiguration", "Predictor",
    "ColorMap", "TileWidth", "TileLength", "TileOffsets", "TileByteCounts", "SubIFDs",
    "ExtraSamples", "SampleFormat", "JPEGTables", "YCbCrSubSampling", "ReferenceBlackWhite",
    "InterColorProfile", "XMLPacket", "IPTCNAA", "ImageResources", "0x935c" };
  const std::string group = entry.groupName ();

  return group == "Image" ? tags.count (entry.tagName ()) > 0
                          : group == "Thumbnail" || group.rfind ("SubImage", 0) == 0;
}

/* Whether the entry points at a gain map, a depth map or a clip that followed the original. */
bool
describes_attachment (const Exiv2::Xmpdatum &entry)
{
  static const std::set<std::string> groups = { "Container", "GContainer", "GCamera", "GDepth",
    "GImage", "hdrgm", "xmpNote" };

  return groups.count (entry.groupName ()) > 0;
}

void
copy_exif (const Exiv2::ExifData &from, Exiv2::ExifData &to, const PhotoLayout &layout)
{
  for (const auto &entry : from) {
    if (describes_storage (entry))
      continue;

    const std::string key = entry.key ();
    auto own = to.findKey (Exiv2::ExifKey (key));

    if (own != to.end () && entry.groupName () == "Image")
      to.erase (own);
    to.add (entry);
    if (key == "Exif.Photo.PixelXDimension")
      to[key] = static_cast<uint32_t> (layout.width);
    else if (key == "Exif.Photo.PixelYDimension")
      to[key] = static_cast<uint32_t> (layout.height);
    else if (key == "Exif.Image.Orientation" && layout.is_upright)
      to[key] = static_cast<uint16_t> (1);
  }
}

void
copy_all (Exiv2::Image &from, Exiv2::Image &to, const PhotoLayout &layout)
{
  auto holds = [&to] (Exiv2::MetadataId id) { return (to.checkMode (id) & Exiv2::amWrite) != 0; };

  copy_exif (from.exifData (), to.exifData (), layout);
  for (const auto &entry : from.xmpData ()) {
    if (!describes_attachment (entry) &&
        !(layout.is_upright && entry.key () == "Xmp.tiff.Orientation"))
      to.xmpData ().add (entry);
  }
  if (holds (Exiv2::mdIptc))
    to.setIptcData (from.iptcData ());
  if (holds (Exiv2::mdComment))
    to.setComment (from.comment ());
  if (from.iccProfileDefined ()) {
    /* Exiv2 damages a WebP if it adds the extended header and a profile in one step. */
    if (to.mimeType () == "image/webp")
      to.writeMetadata ();
#if EXIV2_TEST_VERSION(0, 28, 0)
    to.setIccProfile (Exiv2::DataBuf (from.iccProfile ()), false);
#else
    Exiv2::DataBuf profile (from.iccProfile ()->pData_, from.iccProfile ()->size_);

    to.setIccProfile (profile, false);
#endif
  }
}

} // namespace

GstVideoOrientationMethod
metadata_orientation (const guint8 *photo, gsize size)
{
  static const GstVideoOrientationMethod turns[] = { GST_VIDEO_ORIENTATION_IDENTITY,
    GST_VIDEO_ORIENTATION_IDENTITY, GST_VIDEO_ORIENTATION_HORIZ, GST_VIDEO_ORIENTATION_180,
    GST_VIDEO_ORIENTATION_VERT, GST_VIDEO_ORIENTATION_UL_LR, GST_VIDEO_ORIENTATION_90R,
    GST_VIDEO_ORIENTATION_UR_LL, GST_VIDEO_ORIENTATION_90L };
  std::lock_guard<std::mutex> guard (lock);

  try {
    guint value = number (read_photo (photo, size)->exifData (), "Exif.Image.Orientation");

    return turns[value < G_N_ELEMENTS (turns) ? value : 0];
  } catch (const std::exception &) {
    /* Copying it reports what is wrong. */
    return GST_VIDEO_ORIENTATION_IDENTITY;
  }
}

gboolean
metadata_check_tiff (const guint8 *photo, gsize size, int *dpi, GError **error)
{
  const int palette = 3, separated = 5, jpeg = 7, old_jpeg = 6, premultiplied = 1, reduced = 1,
            centimetre = 3;
  std::lock_guard<std::mutex> guard (lock);

  try {
    auto image = read_photo (photo, size);
    const Exiv2::ExifData &exif = image->exifData ();

    int colors = number (exif, "Exif.Image.PhotometricInterpretation");
    int compression = number (exif, "Exif.Image.Compression");

    *dpi = number (exif, "Exif.Image.XResolution") *
            (number (exif, "Exif.Image.ResolutionUnit") == centimetre ? 2.54 : 1) +
        0.5;
    if (number (exif, "Exif.Image.TileWidth") > 0 || compression == jpeg || compression == old_jpeg)
      return fail (error, "It is stored in tiles or as JPEG: save it in strips, with LZW or ZIP");
    if (colors > palette)
      return fail (error, "It is in %s: convert it to RGB",
          colors == separated ? "CMYK" : "Lab, YCbCr or a sensor's colours");
    if (number (exif, "Exif.Image.SampleFormat") > 1 ||
        number (exif, "Exif.Image.ExtraSamples") == premultiplied)
      return fail (
          error, "Its samples are signed, floating or premultiplied: save it with plain 16 bits");
    /* Exiv2 calls the second picture a thumbnail, whatever it is. */
    if (number (exif, "Exif.Thumbnail.ImageWidth") > 0 &&
        !(number (exif, "Exif.Thumbnail.NewSubfileType") & reduced))
      return fail (error, "It has several pages: save each as a file");
    return TRUE;
  } catch (const std::exception &exception) {
    return fail (error, "Cannot read its tags: %s", exception.what ());
  }
}

GBytes *
metadata_copy (GBytes *original, GBytes *result, const PhotoLayout *layout, GError **error)
{
  std::lock_guard<std::mutex> guard (lock);

  try {
    auto from = read_photo (g_bytes_get_data (original, nullptr), g_bytes_get_size (original));
    auto to = read_photo (g_bytes_get_data (result, nullptr), g_bytes_get_size (result));

    copy_all (*from, *to, *layout);
    to->writeMetadata ();
    to->io ().open ();
    return g_bytes_new (to->io ().mmap (), to->io ().size ());
  } catch (const std::exception &exception) {
    fail (error, "Cannot copy its EXIF: %s", exception.what ());
    return nullptr;
  }
}
