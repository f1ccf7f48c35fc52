"""Reviews in other languages, and a tiny encoder with a tokenizer like the multilingual one's."""

import random

#: For each language: subjects, good verdicts, bad verdicts, and what goes between words.
WORDS = {
    "de": (
        ["Der Film war", "Das Essen ist heute", "Unser Zimmer war", "Die Lieferung ist"],
        ["wirklich schön", "sehr gut gelungen", "einfach wunderbar"],
        ["leider schlecht", "ziemlich langweilig", "völlig enttäuschend"],
        " ",
    ),
    "zh": (
        ["这部电影", "今天的晚饭", "我们的房间", "这家的快递"],
        ["非常好看", "真是太棒了", "让人很满意"],
        ["特别糟糕", "实在太差了", "让人很失望"],
        "",
    ),
    "ja": (
        ["この映画は", "今日のスープは", "ホテルの部屋は", "このサービスは"],
        ["とても良かった", "素晴らしいです", "最高でした"],
        ["ひどかった", "つまらないです", "最悪でした"],
        "",
    ),
    "th": (
        ["หนังเรื่องนี้", "อาหารวันนี้", "ห้องพักของเรา", "บริการของร้านนี้"],
        ["ดีมากเลย", "ยอดเยี่ยมจริง", "น่าประทับใจ"],
        ["แย่มากเลย", "น่าเบื่อที่สุด", "น่าผิดหวัง"],
        "",
    ),
    "ar": (
        ["هذا الفيلم", "طعام اليوم", "غرفتنا في الفندق", "خدمة التوصيل"],
        ["رائع جدا", "ممتاز للغاية", "جميل حقا"],
        ["سيء جدا", "ممل للغاية", "مخيب للآمال"],
        " ",
    ),
}


def reviews(language, count=24, names=("good", "bad"), seed=0):
    subjects, *verdicts, space = WORDS[language]
    rng, made = random.Random(seed), []
    for n in range(count):
        words = [w for _ in "abc" for w in (rng.choice(subjects), rng.choice(verdicts[n % 2]))]
        made.append({"text": space.join(words), "label": names[n % 2]})
    return made


def build_encoder(folder):
    """Its pieces may span words, and a space is a piece of its own."""
    import tokenizers
    import toy
    import transformers

    phrases = [phrase for *groups, _ in WORDS.values() for group in groups for phrase in group]
    words = {word for phrase in [*phrases, *toy.WORDS, "good bad"] for word in phrase.split()}
    pieces = ["<s>", "<pad>", "</s>", "<unk>", "▁", *sorted({*words, *"".join(words)})]
    toy.build_encoder(folder, words=[f"w{n}" for n in range(len(pieces))])
    tokenizer = tokenizers.Tokenizer(tokenizers.models.Unigram([(p, -1.0) for p in pieces], 3))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace()
    tokenizer.post_processor = tokenizers.processors.TemplateProcessing(
        "<s> $A </s>", "<s> $A </s> </s> $B </s>", [("<s>", 0), ("</s>", 2)]
    )
    specials = dict(zip(("cls_token", "pad_token", "sep_token", "unk_token"), pieces, strict=False))
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, **specials).save_pretrained(
        folder
    )
    return folder
