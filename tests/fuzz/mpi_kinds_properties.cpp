#include <map>

#include <ptrkind/mpi_kinds.h>

#include "fuzz/properties.hpp"
#include "fuzz/text_model.hpp"

namespace properties {
namespace {

std::vector<std::string> split(const std::string &text, char separator) {
  std::vector<std::string> fields(1);
  for (const char c : text) {
    if (c == separator) {
      fields.emplace_back();
    } else {
      fields.back() += c;
    }
  }
  return fields;
}

ptrkind_mpi_kinds model_item(const std::string &item) {
  static const std::map<std::string, ptrkind_mpi_kinds> bits = {{"system", 0x1},
                                                                {"mpi", 0xe},
                                                                {"mpi:alloc_mem", 0x2},
                                                                {"mpi:win_allocate", 0x4},
                                                                {"mpi:win_allocate_shared", 0x8},
                                                                {"cuda", 0x70},
                                                                {"cuda:host", 0x10},
                                                                {"cuda:managed", 0x20},
                                                                {"cuda:device", 0x40},
                                                                {"rocm", 0x380},
                                                                {"rocm:host", 0x80},
                                                                {"rocm:managed", 0x100},
                                                                {"rocm:device", 0x200},
                                                                {"level_zero", 0x1c00},
                                                                {"level_zero:host", 0x400},
                                                                {"level_zero:shared", 0x800},
                                                                {"level_zero:device", 0x1000}};
  const auto look_up = [](const std::string &name) {
    const auto found = bits.find(name);
    return found == bits.end() ? PTRKIND_MPI_KINDS_UNKNOWN : found->second;
  };
  const std::vector<std::string> fields = split(item, ':');
  const std::string kind = trimmed_lower(fields[0]);
  ptrkind_mpi_kinds kinds = 0;
  for (size_t i = 1; i < fields.size(); ++i) {
    const std::string restrictor = trimmed_lower(fields[i]);
    if (!restrictor.empty()) kinds |= look_up((kind + ':').append(restrictor));
  }
  return kinds != 0 ? kinds : look_up(kind);
}

const char *check_against_model(const std::string &text, ptrkind_status status,
                                const ptrkind_mpi_kinds_parsed &parsed) {
  if (text.size() > PTRKIND_MAX_MPI_KINDS_LENGTH) {
    const bool refused = status == PTRKIND_ERROR_LIMIT && parsed.kinds == PTRKIND_MPI_KINDS_UNKNOWN;
    return refused ? nullptr : "a value that is too long is refused";
  }
  ptrkind_mpi_kinds kinds = 0;
  std::vector<std::string> unknown;
  for (const std::string &field : split(text, ',')) {
    const std::string item = trimmed_lower(field);
    const ptrkind_mpi_kinds named = item.empty() ? 0 : model_item(item);
    kinds |= named;
    if ((named & PTRKIND_MPI_KINDS_UNKNOWN) != 0) unknown.push_back(item);
  }
  if (parsed.kinds != kinds) return "the set is the model's";
  if (parsed.unknown_count != unknown.size()) return "every unknown item is counted";
  if (unknown.empty()) return status == PTRKIND_OK ? nullptr : "known kinds are accepted";
  if (status != PTRKIND_ERROR_UNKNOWN_MPI_KIND) return "an unknown kind is reported";
  const bool located =
      parsed.unknown_offset < text.size() && parsed.unknown_length == unknown[0].size() &&
      trimmed_lower(text.substr(parsed.unknown_offset, parsed.unknown_length)) == unknown[0];
  return located ? nullptr : "the first unknown item is located";
}

const char *check_answer(const std::string &request) {
  const auto supported = static_cast<ptrkind_mpi_kinds>(std::hash<std::string>{}(request)) | 0x3f0;
  std::string expected = "mpi,system";
  for (const std::string &field : split(request, ',')) {
    const std::string item = trimmed(field);
    const bool is_supported = (model_item(item) & ~((supported & 0x1fff) | 0xf)) == 0;
    if (is_supported && item != "mpi" && item != "system") expected += ',' + item;
  }
  const auto answer = [&](char *buffer, size_t capacity) {
    return ptrkind_mpi_kinds_answer(request.c_str(), supported, buffer, capacity);
  };
  if (expected.size() >= request.size() + 12) return "12 bytes more than the request suffice";
  return truncates_like_snprintf(expected, request.size() + 12, answer) &&
                 truncates_like_snprintf(expected, request.size() % 32, answer)
             ? nullptr
             : "the answer is the model's";
}

}  // namespace

const char *check_mpi_kinds(const std::string &text) {
  ptrkind_mpi_kinds_parsed parsed;
  const ptrkind_status status = ptrkind_mpi_kinds_parse(text.c_str(), &parsed);
  if (const char *broken = check_against_model(text, status, parsed)) return broken;
  if (const char *broken = check_answer(text)) return broken;

  const auto print = [&](char *buffer, size_t capacity) {
    return ptrkind_mpi_kinds_print(parsed.kinds, buffer, capacity);
  };
  char printed[192];
  if (print(printed, sizeof printed) >= sizeof printed) return "192 bytes suffice";
  ptrkind_mpi_kinds_parsed again;
  if (ptrkind_mpi_kinds_parse(printed, &again) != PTRKIND_OK ||
      again.kinds != (parsed.kinds & ~PTRKIND_MPI_KINDS_UNKNOWN)) {
    return "what is printed parses to the known kinds";
  }
  return truncates_like_snprintf(printed, text.size() % 64, print) ? nullptr
                                                                   : "printing truncates safely";
}

}  // namespace properties
