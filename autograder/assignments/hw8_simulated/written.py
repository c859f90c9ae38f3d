"""Simulated written answers. Each takes one sentence from every group: right, half right, wrong or none.

The numbers are those of the reference solution, so they are wrong for a student who split the data otherwise.
"""

WRITTEN = {
    "gradient_in_words": (
        (
            "**(a)** A coefficient moves the score, that moves the probability, and that moves the loss.",
            r"(a) The chain is $\beta_j \to z_i \to p_i \to L$.",
            "a) We use the chain rule.",
        ),
        (
            "The sigmoid's slope $p(1-p)$ cancels the denominator that the logarithms give.",
            "Differentiating the logs puts $p(1-p)$ below the line, and the sigmoid puts it above.",
            "A lot of terms cancel, which leaves error times input.",
        ),
        (
            "\n\n**(b)** Both errors are negative, so a step against the gradient raises $\\beta_j$.",
            "\n\n(b) Both push the coefficient up, since $p - y < 0$ and we step downhill.",
            "\n\nb) The first borrower pushes it up, and the second pushes it down.",
        ),
        ("The borrower with $p = 0.1$ pushes nine times as hard.", "The worse prediction pushes harder.", ""),
        (
            "\n\n**(c)** The errors sum to zero, so the mean prediction equals the share who defaulted.",
            "\n\n(c) The errors add up to zero.",
            "\n\nc) Every prediction is then right.",
        ),
    ),
    "findings": (
        (
            "Sex mattered most: 73% of the women lived, against 19% of the men.",
            "Women survived at a rate of 0.73, and men at only 0.19.",
            "Women did much better than men.",
        ),
        (
            "Survival fell from 62% in first class to 26% in third, and 57% of the children lived.",
            "The rates by class were 0.62, 0.43 and 0.26, and children (0.57) did better than adults (0.39).",
            "Rich passengers and children were saved first.",
        ),
        (
            "The plot adds that only half of the women in third class survived.",
            "The histogram shows that the advantage is mostly below the age of five.",
            "",
        ),
        (
            "Age is missing for 263 people, who may not be typical.",
            "There are missing values, but they do not matter.",
            "",
        ),
    ),
    "odds_in_words": (
        (
            "A woman's odds of survival were about 10 times those of a man who was alike in all else.",
            "Holding the rest fixed, being female multiplies the odds by 10.",
            "Women were 10 times as likely to survive.",
        ),
        (
            "Other things equal, the odds in third class were 0.15 times those in first.",
            "Second class has 0.37 times the odds of first class, and third class 0.15 times.",
            "Class has a negative effect.",
        ),
        (
            "\n\nOne unit of age is a standard deviation, 12.8 years, and it multiplies the odds by 0.65.",
            "\n\nEach year of age multiplies the odds by 0.65.",
        ),
        (
            "Odds are not probabilities: a chance of 20% becomes 71%, not 200%.",
            "A ratio of odds is not a ratio of probabilities, which cannot pass 1.",
            "",
        ),
    ),
    "four_counts": (
        ("My test set has 328 passengers, of whom 125 survived.",),
        (
            "\n\nThe 175 **true negatives** are passengers who died, and for whom the model predicted death.",
            "\n\nThe 175 true negatives died, as the model said they would.",
        ),
        (
            "\n\nThe 28 **false positives** died, although the model predicted survival."
            "\n\nThe 30 **false negatives** survived, although the model predicted death.",
            "\n\nThe 28 false positives were predicted to live but died."
            "\n\nThe 30 false negatives were predicted to die but lived.",
            "\n\nThe 30 false positives survived, but the model predicted death."
            "\n\nThe 28 false negatives died, but the model predicted survival.",
        ),
        (
            "\n\nThe 95 **true positives** are passengers who survived, as the model predicted.",
            "\n\nTrue positives are the cases where both the label and the prediction are 1.",
        ),
        (
            "\n\nMy precision of 0.77 means that 95 of the 123 predicted survivors did survive, "
            "and my recall of 0.76 means that the model found 95 of the 125 survivors.",
            "\n\nMy precision of 77% means that the model is precise, and my recall of 76% is also good.",
        ),
        (
            "\n\nThe baseline gets 203 passengers right and my model gets 270, so the features help.",
            "\n\nAlways predicting death is right for 62%, and my model for 82%.",
            "",
        ),
    ),
    "worse_error": (
        (
            "An officer gives extra help to those predicted to die. A false positive gets no help and dies, "
            "while a false negative only wastes a steward's time. So the false positive is worse.",
            "An insurer sells cheap cover to likely survivors. A false positive costs a whole claim, "
            "and a false negative one lost sale, so false positives matter more.",
            "False positives are worse, because they give false hope.",
        ),
        (
            "The threshold should go up: my 28 false positives would fall, and the 30 false negatives rise.",
            "I would raise the threshold.",
            "The threshold should go down, to make fewer errors.",
        ),
    ),
}
