/* Locale-free text helpers for the inline parsers. Not part of the API. */
#ifndef PTRKIND_DETAIL_TEXT_H
#define PTRKIND_DETAIL_TEXT_H

#include <ptrkind/detail/config.h>

PTRKIND_BEGIN_C

typedef struct ptrkind_detail_text {
  const char *begin;
  const char *end;
} ptrkind_detail_text;

/* Reads at most `limit` bytes. */
PTRKIND_PURE ptrkind_detail_text ptrkind_detail_text_of(const char *string, size_t limit) {
  ptrkind_detail_text text = {string, string};
  for (; limit != 0 && *text.end != '\0'; --limit) ++text.end;
  return text;
}

PTRKIND_PURE size_t ptrkind_detail_length(ptrkind_detail_text text) {
  return PTRKIND_CAST(size_t, text.end - text.begin);
}

PTRKIND_PURE bool ptrkind_detail_is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

PTRKIND_PURE char ptrkind_detail_lower(char c) {
  return c >= 'A' && c <= 'Z' ? PTRKIND_CAST(char, c - 'A' + 'a') : c;
}

PTRKIND_PURE ptrkind_detail_text ptrkind_detail_trim(ptrkind_detail_text text) {
  while (text.begin != text.end && ptrkind_detail_is_space(*text.begin)) ++text.begin;
  while (text.begin != text.end && ptrkind_detail_is_space(text.end[-1])) --text.end;
  return text;
}

/* Removes the first field and its separator from `rest`, and returns that field trimmed. */
PTRKIND_PURE ptrkind_detail_text ptrkind_detail_next_field(ptrkind_detail_text *rest,
                                                           char separator) {
  ptrkind_detail_text field = {rest->begin, rest->begin};
  while (field.end != rest->end && *field.end != separator) ++field.end;
  rest->begin = field.end == rest->end ? field.end : field.end + 1;
  return ptrkind_detail_trim(field);
}

PTRKIND_PURE bool ptrkind_detail_equals(ptrkind_detail_text text, const char *string) {
  for (; text.begin != text.end && *text.begin == *string; ++string) ++text.begin;
  return text.begin == text.end && *string == '\0';
}

/* Ignores the case of `text`. `word` is in lower case. */
PTRKIND_PURE bool ptrkind_detail_is_word(ptrkind_detail_text text, const char *word) {
  for (; text.begin != text.end; ++text.begin, ++word) {
    if (ptrkind_detail_lower(*text.begin) != *word) return false;
  }
  return *word == '\0';
}

/* Whether `text`, in any case, is `word` but for one changed, added, dropped or swapped letter. */
PTRKIND_PURE bool ptrkind_detail_is_near(ptrkind_detail_text text, const char *word) {
  ptrkind_detail_text rest = text;
  for (; text.begin != text.end && ptrkind_detail_lower(*text.begin) == *word; ++word) ++text.begin;
  if (text.begin == text.end) return *word == '\0' || word[1] == '\0';
  rest.begin = text.begin + 1;
  if (ptrkind_detail_is_word(rest, word)) return true;
  if (*word == '\0') return false;
  if (ptrkind_detail_is_word(rest, word + 1) || ptrkind_detail_is_word(text, word + 1)) return true;
  if (rest.begin == rest.end || ptrkind_detail_lower(text.begin[0]) != word[1] ||
      ptrkind_detail_lower(text.begin[1]) != word[0]) {
    return false;
  }
  ++rest.begin;
  return ptrkind_detail_is_word(rest, word + 2);
}

/* Writes as snprintf does: always terminated, and `length` counts what did not fit too. */
typedef struct ptrkind_detail_writer {
  char *buffer;
  size_t capacity;
  size_t length;
} ptrkind_detail_writer;

PTRKIND_PURE ptrkind_detail_writer ptrkind_detail_writer_on(char *buffer, size_t capacity) {
  const ptrkind_detail_writer writer = {buffer, buffer == PTRKIND_NULL ? 0 : capacity, 0};
  if (writer.capacity != 0) buffer[0] = '\0';
  return writer;
}

PTRKIND_PURE void ptrkind_detail_write_char(ptrkind_detail_writer *writer, char c) {
  if (++writer->length >= writer->capacity) return;
  writer->buffer[writer->length - 1] = c;
  writer->buffer[writer->length] = '\0';
}

PTRKIND_PURE void ptrkind_detail_write(ptrkind_detail_writer *writer, const char *string) {
  for (; *string != '\0'; ++string) ptrkind_detail_write_char(writer, *string);
}

/* Quotes the start of what a user typed, with nothing in it that a terminal would act on. */
PTRKIND_PURE void ptrkind_detail_write_quoted(ptrkind_detail_writer *writer, const char *string) {
  ptrkind_detail_text text = ptrkind_detail_text_of(string, 40);
  ptrkind_detail_write_char(writer, '"');
  for (; text.begin != text.end; ++text.begin) {
    ptrkind_detail_write_char(writer, *text.begin >= ' ' && *text.begin <= '~' ? *text.begin : '?');
  }
  ptrkind_detail_write(writer, *text.end == '\0' ? "\"" : "...\"");
}

PTRKIND_END_C

#endif
