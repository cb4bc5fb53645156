// Text for a terminal.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ptrkind::cli {

// Writes every byte that is not printable ASCII as \xNN, so that a driver's text stays text.
std::string printable(std::string_view bytes);

std::string one_decimal(double value);

// Aligns the columns, and makes every cell printable.
using Table = std::vector<std::vector<std::string>>;
std::string render(Table table);

}  // namespace ptrkind::cli
