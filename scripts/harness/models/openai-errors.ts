// The errors that chat completions and Responses share.
import type { Protocol } from "./protocol.ts";

export const openAiErrorBody: Protocol["errorBody"] = ({ message, error }) => ({ error: { message, ...error } });

export const openAiFaults: Protocol["faults"] = (resetsInSeconds) => ({
  rateLimit: {
    status: 429,
    message: "Rate limit reached for requests. Please try again shortly.",
    error: { type: "requests", code: "rate_limit_exceeded" },
  },
  overloaded: {
    status: 503,
    message: "Our servers are currently overloaded. Please try again later.",
    error: { type: "service_unavailable_error", code: "server_is_overloaded" },
  },
  noCredit: {
    status: 429,
    message: "You exceeded your current quota, please check your plan and billing details.",
    error: { type: "insufficient_quota", code: "insufficient_quota" },
  },
  usageLimit: {
    status: 429,
    message: "The usage limit has been reached",
    error: {
      type: "usage_limit_reached",
      plan_type: "plus",
      resets_at: Math.round(Date.now() / 1000) + resetsInSeconds,
      resets_in_seconds: resetsInSeconds,
    },
  },
  badImage: {
    status: 400,
    message: "The image data you provided does not represent a valid image. Please check your input and try again.",
    error: { type: "invalid_request_error", param: "input", code: "invalid_value" },
  },
});
