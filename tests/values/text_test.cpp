// MPI memory kinds and hint messages. tests/fuzz checks the same properties at length.
#include <gmock/gmock.h>

#include <random>
#include <string>
#include <vector>

#include <ptrkind/ptrkind.hpp>

#include "fuzz/properties.hpp"

namespace {

using namespace ptrkind;
using ::testing::EndsWith;
using ::testing::StartsWith;

static_assert(mpi_kinds_parse("System, CUDA")->kinds == (mpi_kinds::system | mpi_kinds::cuda));
static_assert(mpi_kinds_print(mpi_kinds::rocm | mpi_kinds::mpi).view() == "mpi,rocm");
static_assert(mpi_kinds_answer("Cuda", mpi_kinds::cuda)->view() == "mpi,system,Cuda");
static_assert(hint_message("CUDA", status::bad_hint).view().back() == '?');

std::string reprinted(const char *value) {
  return mpi_kinds_print(mpi_kinds_parse(value)->kinds).c_str();
}

TEST(MpiKinds, TakeWhatPeopleType) {
  const char *const rows[][2] = {
      {"system", "system"},
      {"cuda:device,system", "system,cuda:device"},
      {"CUDA:Device", "cuda:device"},
      {" rocm : managed ,\tmpi\n", "mpi,rocm:managed"},
      {"cuda:host,cuda:host,", "cuda:host"},
      {"cuda:device:managed", "cuda:managed,cuda:device"},
      {"cuda:device,cuda", "cuda"},
      {"level_zero:host:shared:device", "level_zero"},
      {"mpi:win_allocate", "mpi:win_allocate"},
      {"mpi:win_allocate_shared:alloc_mem", "mpi:alloc_mem,mpi:win_allocate_shared"},
      {"cuda:", "cuda"},
      {" , ,", ""},
  };
  for (const auto &row : rows) {
    EXPECT_EQ(mpi_kinds_parse(row[0]).status, status::ok) << row[0];
    EXPECT_EQ(reprinted(row[0]), row[1]);
  }
}

TEST(MpiKinds, EmptyDiffersFromUnset) {
  EXPECT_TRUE(mpi_kinds_parse(""));
  EXPECT_EQ(mpi_kinds_parse("")->kinds, mpi_kinds::none);
  EXPECT_TRUE(mpi_kinds_parse(nullptr));
  EXPECT_EQ(mpi_kinds_parse(nullptr)->kinds, mpi_kinds::any);
  EXPECT_EQ(reprinted(nullptr), "system,mpi,cuda,rocm,level_zero");
}

TEST(MpiKinds, ReportUnknownKindsAndKeepTheRest) {
  const auto parsed = mpi_kinds_parse("system, gaudi:hbm ,cuda:device:texture");
  EXPECT_EQ(parsed.status, status::unknown_mpi_kind);
  EXPECT_EQ(parsed->unknown_count, 2U);
  EXPECT_EQ(parsed->first_unknown, "gaudi:hbm");
  EXPECT_TRUE(has(parsed->kinds, mpi_kinds::unknown));
  EXPECT_EQ(mpi_kinds_print(parsed->kinds).view(), "system,cuda:device");
}

TEST(MpiKinds, AWrongRestrictorDoesNotWidenToTheWholeKind) {
  for (const char *value : {"cuda:shared", "level_zero:managed", "system:host", ":device", "cud"}) {
    EXPECT_EQ(mpi_kinds_parse(value)->kinds, mpi_kinds::unknown) << value;
  }
}

TEST(MpiKinds, RefuseALongValueWithoutReadingAllOfIt) {
  std::string value = "cuda";
  value.resize(PTRKIND_MAX_MPI_KINDS_LENGTH, ',');
  EXPECT_EQ(reprinted(value.c_str()), "cuda");

  const std::vector<char> unterminated(PTRKIND_MAX_MPI_KINDS_LENGTH + 1, ',');
  const auto parsed = mpi_kinds_parse(unterminated.data());
  EXPECT_EQ(parsed.status, status::limit);
  EXPECT_EQ(parsed->kinds, mpi_kinds::unknown);
}

TEST(MpiKinds, NeedAnOutput) {
  EXPECT_EQ(ptrkind_mpi_kinds_parse("cuda", nullptr), PTRKIND_ERROR_INVALID_ARGUMENT);
  EXPECT_EQ(ptrkind_mpi_kinds_print(PTRKIND_MPI_KINDS_CUDA, nullptr, 100), 4U);
}

TEST(MpiKinds, EverySetSurvivesPrinting) {
  for (std::uint32_t bits = 0; bits < 1U << PTRKIND_DETAIL_MPI_KIND_COUNT; ++bits) {
    const auto printed = mpi_kinds_print(mpi_kinds{bits});
    ASSERT_EQ(to_c(mpi_kinds_parse(printed.c_str())->kinds), bits) << printed.c_str();
  }
}

std::string answered(const char *request, mpi_kinds supported = mpi_kinds::any) {
  return mpi_kinds_answer(request, supported)->c_str();
}

TEST(MpiKindsAnswer, KeepsTheWordsOfTheRequest) {
  EXPECT_EQ(answered("cuda:host,cuda:device,cuda:managed"),
            "mpi,system,cuda:host,cuda:device,cuda:managed");
  EXPECT_EQ(answered("ROCm:Device:host, mpi:alloc_mem ,,System"),
            "mpi,system,ROCm:Device:host,mpi:alloc_mem,System");
}

TEST(MpiKindsAnswer, AlwaysHoldsTheDefaultKindsOnce) {
  for (const char *request : {static_cast<const char *>(nullptr), "", "system, mpi"}) {
    EXPECT_EQ(answered(request), "mpi,system");
    EXPECT_EQ(answered(request, mpi_kinds::none), "mpi,system");
  }
  EXPECT_EQ(mpi_kinds_parse("mpi,system")->kinds, mpi_kinds::by_default);
}

TEST(MpiKindsAnswer, LeavesOutAnItemThatIsNotSupportedInFull) {
  const mpi_kinds supported = mpi_kinds_parse("cuda:device,level_zero")->kinds;
  EXPECT_EQ(answered("cuda,cuda:device:host,cuda:device,rocm,level_zero:shared", supported),
            "mpi,system,cuda:device,level_zero:shared");
  EXPECT_EQ(answered("gaudi,cuda:device:texture,system:host"), "mpi,system");
}

TEST(MpiKindsAnswer, IsNeverCutShortInCxx) {
  EXPECT_EQ(mpi_kinds_answer<23>("cuda:device", mpi_kinds::any)->view(), "mpi,system,cuda:device");
  const auto cut = mpi_kinds_answer<22>("cuda:device", mpi_kinds::any);
  EXPECT_EQ(cut.status, status::limit);
  EXPECT_EQ(cut->view(), "mpi,system");
}

TEST(HintMessage, ListsTheAcceptedValuesAndTheNearMiss) {
  EXPECT_EQ(hint_message("CUDA", status::bad_hint).view(),
            "memory hint \"CUDA\": the text is not an accepted hint; accepted: none, auto, cuda, "
            "cuda-managed, rocm, ze-device; did you mean \"cuda\"?");
  const char *const rows[][2] = {{"cdua", "cuda"},
                                 {" auto ", "auto"},
                                 {"roc", "rocm"},
                                 {"nonee", "none"},
                                 {"cuda_managed", "cuda-managed"},
                                 {"managed", "cuda-managed"},
                                 {"HIP", "rocm"},
                                 {"ze", "ze-device"},
                                 {"level_zero", "ze-device"}};
  for (const auto &row : rows) {
    EXPECT_THAT(hint_message(row[0], status::bad_hint).c_str(),
                EndsWith(std::string("did you mean \"") + row[1] + "\"?"));
  }
}

TEST(HintMessage, SuggestsNothingThatIsFarOff) {
  for (const char *typed : {"vulkan", "cu", "", static_cast<const char *>(nullptr)}) {
    EXPECT_THAT(hint_message(typed, status::bad_hint).c_str(), EndsWith("rocm, ze-device"));
  }
}

TEST(HintMessage, GivesOnlyTheCauseForAnAcceptedValue) {
  EXPECT_EQ(hint_message("rocm", status::unavailable).view(),
            "memory hint \"rocm\": that memory type is not available here");
}

TEST(HintMessage, QuotesLittleAndNothingThatATerminalObeys) {
  EXPECT_THAT(hint_message("\x1b[2J\xff", status::bad_hint).c_str(),
              StartsWith("memory hint \"?[2J?\":"));
  EXPECT_THAT(hint_message(std::string(9999, 'x').c_str(), status::bad_hint).c_str(),
              StartsWith("memory hint \"" + std::string(40, 'x') + "...\":"));
}

// Joins up to `most` of the words, then makes up to two typing errors.
std::string random_text(std::mt19937 &random, const std::vector<std::string> &words,
                        unsigned most) {
  std::string typed;
  for (auto n = random() % most + 1; n > 0; --n) typed += words[random() % words.size()];
  for (auto n = random() % 3; n > 0 && typed.size() > 1; --n) {
    const size_t at = random() % (typed.size() - 1);
    switch (random() % 4) {
      case 0: typed.erase(at, 1); break;
      case 1: typed.insert(at, 1, static_cast<char>(random() % 255 + 1)); break;
      case 2: std::swap(typed[at], typed[at + 1]); break;
      default: typed[at] = static_cast<char>(std::toupper(static_cast<unsigned char>(typed[at])));
    }
  }
  return typed;
}

TEST(SeededText, MpiKindsAgreeWithTheModel) {
  const std::vector<std::string> words = {
      ",",       ",",        ":",       " ",           "system",
      "mpi",     ",cuda",    ",rocm",   ",level_zero", ":host",
      ":device", ":managed", ":shared", ":alloc_mem",  ":win_allocate",
      "_shared"};
  std::mt19937 random(1);
  for (int i = 0; i < 10000; ++i) {
    const std::string typed = random_text(random, words, 8);
    ASSERT_STREQ(properties::check_mpi_kinds(typed), nullptr) << ::testing::PrintToString(typed);
  }
}

TEST(SeededText, HintMessagesAgreeWithTheModel) {
  const std::vector<std::string> words = {"none",       "auto",      "cuda", "cuda-managed",
                                          "rocm",       "ze-device", "hip",  "ze",
                                          "level-zero", "managed",   " "};
  std::mt19937 random(2);
  for (int i = 0; i < 5000; ++i) {
    const std::string typed = random_text(random, words, 2);
    ASSERT_STREQ(properties::check_hint_message(typed), nullptr) << ::testing::PrintToString(typed);
  }
}

}  // namespace
