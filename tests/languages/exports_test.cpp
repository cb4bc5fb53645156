// What a caller with no C preprocessor takes from the library itself.
#include <gtest/gtest.h>

#include <string>

#include <ptrkind/status.h>

namespace {

TEST(Version, IsTheProjectsAndTheHeaders) {
  EXPECT_STREQ(ptrkind_version(), PROJECT_VERSION);
  EXPECT_EQ(ptrkind_version(), std::to_string(PTRKIND_VERSION_MAJOR) + "." +
                                   std::to_string(PTRKIND_VERSION_MINOR) + "." +
                                   std::to_string(PTRKIND_VERSION_PATCH));
}

TEST(StatusString, IsTheHeadersTextForAnyNumber) {
  EXPECT_STREQ(ptrkind_status_string(PTRKIND_OK), "success");
  EXPECT_STREQ(ptrkind_status_string(PTRKIND_ERROR_NO_MEMORY), "out of memory");
  EXPECT_STREQ(ptrkind_status_string(static_cast<ptrkind_status>(-1)), "invalid");
  for (int number = 0; number < 256; ++number) {
    const auto status = static_cast<ptrkind_status>(number);
    EXPECT_STREQ(ptrkind_status_string(status), ptrkind_status_text(status));
  }
}

}  // namespace
