#include "ops/dehaze/dcp.h"
#include "ops/dehaze/dehazer.h"

static const CfChoice methods[] = {
  [CF_DEHAZE_ADAPTIVE] = { "adaptive", "Adapts to the scene, and spares sky and clear weather" },
  [CF_DEHAZE_DCP] = { "dcp", "The dark channel prior with a guided filter, at full resolution" },
  { 0 },
};

static const CfChoice views[] = {
  [CF_DEHAZE_VIEW_RESULT] = { "result", "The dehazed picture" },
  [CF_DEHAZE_VIEW_SPLIT] = { "split", "The input on the left, the result on the right" },
  [CF_DEHAZE_VIEW_TRANSMISSION] = { "transmission", "The transmission: white is clear" },
  [CF_DEHAZE_VIEW_DARK_CHANNEL] = { "dark-channel", "The least channel over each patch" },
  { 0 },
};

#define CF_SETTINGS CfDehazerSettings
const CfSetting cf_dehazer_settings[] = {
  CF_CHOICE (method, "method", "Method", "How the haze is estimated", "GstCudaDehazeMethod",
      methods, CF_DEHAZE_ADAPTIVE),
  CF_CHOICE (view, "view", "View", "What the output shows", "GstCudaDehazeView", views,
      CF_DEHAZE_VIEW_RESULT),
  CF_NUMBER (strength, "strength", "Strength",
      "Factor on the haze that is removed; 0 passes frames untouched", 0, 2, 1),
  CF_NUMBER (min_transmission, "min-transmission", "Least transmission",
      "Lower limit of the transmission; contrast is multiplied by at most 1 over this", 0.01, 1,
      0.1),
  CF_UNSIGNED (airlight, "airlight", "Airlight",
      "Colour of the haze as 0xAARRGGBB, of which alpha is ignored; 0 estimates it", 0, G_MAXUINT32,
      0),
  CF_NUMBER (smoothing, "smoothing", "Smoothing",
      "Time constant of the estimates, in seconds; 0 takes each frame by itself", 0, 3600, 2),
  CF_NUMBER (denoise, "denoise", "Denoise",
      "adaptive: factor for how much noise is taken out before the gain; 0 is off", 0, 2, 1),
  CF_ROI (roi),
  CF_NUMBER (alarm_threshold, "alarm-threshold", "Alarm threshold",
      "The haze, from 0 to 1, at which a cudadehaze-alarm message is posted; 0 is off", 0, 1, 0),
  CF_NUMBER (alarm_delay, "alarm-delay", "Alarm delay",
      "Seconds for which the haze must call for a change of the alarm", 0, 86400, 5),
  CF_TEXT (history_location, "history-location", "History location",
      "adaptive: file that keeps what a fixed camera usually shows, across restarts"),
  CF_BOOLEAN (wrap, "wrap", "Wrap",
      "adaptive: the left and right edges meet, as in a 360-degree picture", FALSE),
  CF_NUMBER (far_strength, "far-strength", "Far strength",
      "adaptive: share of the distant haze that is removed; the default is the estimate", 0, 1,
      0.85),
  CF_NUMBER (relight, "relight", "Relight",
      "adaptive: share of the lost light that is given back; 0 estimates the true scene", 0, 1,
      0.8),
  CF_INTEGER (patch_radius, "patch-radius", "Patch radius",
      "dcp: radius of the dark channel's patch, in pixels", 0, CF_DCP_MAX_PATCH_RADIUS, 7),
  CF_NUMBER (omega, "omega", "Omega", "dcp: share of the haze that is removed", 0, 1, 0.95),
  CF_NUMBER (airlight_fraction, "airlight-fraction", "Airlight fraction",
      "dcp: share of the pixels, by dark channel, among which the airlight is sought", 0, 1, 0.001),
  CF_INTEGER (guide_radius, "guide-radius", "Guide radius",
      "dcp: radius of the guided filter, in pixels", 0, CF_DCP_MAX_GUIDE_RADIUS, 30),
  CF_NUMBER (guide_epsilon, "guide-epsilon", "Guide epsilon",
      "dcp: variance of luma, on a scale from 0 to 1, below which the guided filter smooths",
      CF_DCP_MIN_EPSILON, 1, 0.00046),
  { { 0 } },
};
