"""The names that datasets commonly give their columns, as `column_key` spells them."""

import re

PAIRS = (
    ("text", "text_pair"),
    ("sentence1", "sentence2"),
    ("sentence_1", "sentence_2"),
    ("sentence_a", "sentence_b"),
    ("text1", "text2"),
    ("text_1", "text_2"),
    ("text_a", "text_b"),
    ("premise", "hypothesis"),
    ("question1", "question2"),
    ("question", "context"),
    ("question", "sentence"),
    ("question", "passage"),
    ("query", "passage"),
    ("claim", "evidence"),
    ("1_string", "2_string"),
)
TEXTS = frozenset(
    {"text", "sentence", "review", "review_text", "tweet", "content", "body", "message", "comment"}
    | {"comment_text", "utterance", "document", "question", "query", "story", "sms", "texts"}
)
LABELS = frozenset(
    {"label", "labels", "gold_label", "class", "category", "target", "sentiment", "intent", "y"}
    | {"topic", "emotion", "score", "rating", "stars", "polarity", "is_duplicate", "quality"}
)
#: Names of a label column that may as well name one class among others.
ALSO_CLASSES = frozenset({"quality", "rating", "score", "stars", "topic", "emotion"})
TOKENS = ("tokens", "words", "form", "tokenized_text", "token", "word")
#: For lists of tokens, in order of preference.
TAGS = ("tags", "ner_tags", "labels", "label", "upos")
#: These name the label only beside lists of tokens.
TOKEN_TAGS = (*TAGS, "ner_tag", "ner", "tag", "entity", "pos")
SENTENCES = re.compile(r"(sentence|sent)_?(id|idx|index|no|nr|num|number)?")
ANSWERS = ("answers", "answers_text", "answer", "answer_text")
ANSWER_STARTS = ("answers_answer_start", "answer_start", "answer_starts")
KNOWN = TEXTS | LABELS | {name for pair in PAIRS for name in pair}
GROUPS = re.compile(
    r"(doc|document|thread|conversation|conv|dialog|dialogue|author|speaker)(_?(id|name|no))?"
    r"|(user|article|chat|session|customer|patient|reviewer)_?id|(user|screen)_?name|user"
)
#: With what `predict` and `suggest` add: a model's guess must never pass for a label.
BOOKKEEPING = re.compile(
    r"(.*_)?(id|idx|index|uid|guid|uuid)|unnamed_\d+|index_level_\d+|split"
    r"|prediction(_low|_high|_words)?|confidence|unfamiliar|"
)
