// A driver's bytes stay text, in JSON and on a terminal.
#include <gtest/gtest.h>

#include "cli/json.hpp"
#include "cli/table.hpp"

namespace ptrkind::cli {
namespace {

std::string quoted(std::string_view bytes) { return Json::string(bytes).text(); }

TEST(JsonString, EscapesQuotesAndControlBytes) {
  EXPECT_EQ(quoted("a\"b\\c"), R"("a\"b\\c")");
  EXPECT_EQ(quoted(std::string_view("\0\n\x1b\x7f", 4)), R"("\u0000\u000a\u001b\u007f")");
}

TEST(JsonString, KeepsValidUtf8AsEscapes) {
  EXPECT_EQ(quoted("\xc2\xae \xe2\x84\xa2 \xf0\x9f\x98\x80"), R"("\u00ae \u2122 \ud83d\ude00")");
}

TEST(JsonString, ReplacesEachByteOfInvalidUtf8) {
  EXPECT_EQ(quoted("\xff!"), R"("\ufffd!")");
  EXPECT_EQ(quoted("\xc3\""), R"("\ufffd\"")") << "a lead byte must not swallow a quote";
  EXPECT_EQ(quoted("\xe2\x84"), R"("\ufffd\ufffd")") << "cut short";
  EXPECT_EQ(quoted("\xc0\xa2"), R"("\ufffd\ufffd")") << "overlong";
  EXPECT_EQ(quoted("\xed\xa0\x80"), R"("\ufffd\ufffd\ufffd")") << "a surrogate";
  EXPECT_EQ(quoted("\xf4\x90\x80\x80"), R"("\ufffd\ufffd\ufffd\ufffd")") << "past U+10FFFF";
}

TEST(Terminal, GetsOnlyPrintableAsciiInAlignedColumns) {
  EXPECT_EQ(render({{"\x1b[2J", "a"}, {"b\n", "\x9b"}}), "  \\x1b[2J  a\n  b\\x0a    \\x9b\n");
}

}  // namespace
}  // namespace ptrkind::cli
